use heptad_hl7::SegmentName;

/// A column of a segment's tables. Columns sort as a segment's cells come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Column {
    pub field: u16,
    pub component: u16,
}

impl Column {
    pub const MAX_FIELD: usize = 500;
    pub const MAX_COMPONENT: usize = 100;

    /// `OBX_RESULTDATA`.
    pub const RESULT_DATA: Self = Self { field: u16::MAX, component: 0 };

    /// `None` past the limits.
    pub fn new(field: usize, component: usize) -> Option<Self> {
        (field <= Self::MAX_FIELD && component <= Self::MAX_COMPONENT)
            .then_some(Self { field: field as u16, component: component as u16 })
    }

    pub fn name(self, segment: SegmentName) -> String {
        match self {
            Self::RESULT_DATA => format!("{segment}_RESULTDATA"),
            Self { field, component } => format!("{segment}_F{field}_C{component}"),
        }
    }

    /// Reads a name as Postgres keeps it, in lower case. `None` for a key, or a column that a user added.
    pub fn from_name(name: &str) -> Option<Self> {
        match name.get(3..)? {
            "_resultdata" => Some(Self::RESULT_DATA),
            rest => {
                let (field, component) = rest.strip_prefix("_f")?.split_once("_c")?;
                Self::new(field.parse().ok()?, component.parse().ok()?)
            }
        }
    }
}
