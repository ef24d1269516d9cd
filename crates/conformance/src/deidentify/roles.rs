//! What each place in a message holds, by the dictionary's types.

use heptad_hl7::{Part, Segment, SegmentName, dictionary};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Name,
    Street,
    /// A town, a county or an organisation.
    Place,
    /// A state or a province, whose short code stays.
    Region,
    Identifier,
    Phone,
    Email,
    Date,
    /// What a query asks for, which may be any of the above.
    Parameter,
    Document,

    /// Free text, which is searched for the values of the roles above.
    Text,
    /// Free text of a Z segment, where even a short identifier counts if it is the whole value.
    Custom,
    /// The words for a clinical code or a facility, in which one word alone is not taken for a name: "White cells".
    CodeText,
    /// Free text, unless it is as short as a code.
    Code,
    /// Free text, unless it is a number.
    Number,
    Kept,
}

impl Role {
    pub fn identifies(self) -> bool {
        !matches!(self, Self::Text | Self::Custom | Self::CodeText | Self::Code | Self::Number | Self::Kept)
    }
}

/// A field, a component or a subcomponent.
#[derive(Debug, Clone, Copy)]
pub(super) enum Slot {
    /// All that is in it has this role.
    Whole(Role),
    /// A data type with components.
    Composite(&'static str),
    /// A coded element that names a test, a finding, a drug or the like.
    Clinical,
}

const CODED_TYPES: [&str; 4] = ["CE", "CWE", "CNE", "CF"];

impl Slot {
    /// The newest version's type serves, since types only gain components, unless the message's own says more.
    pub fn of_field(version: &str, segment: &Segment, number: usize) -> Self {
        let name = segment.name();
        if let Some(role) = untyped_field(name.as_str(), number) {
            return Self::Whole(role);
        }
        let slot = if name == SegmentName::OBX && number == 5 {
            Self::of_value_type(&segment.field(2).value().trim().to_ascii_uppercase())
        } else {
            let [newest, own] =
                [dictionary::NEWEST, version].map(|version| Self::described(version, name, number));
            own.filter(|own| own.identifies() && !newest.is_some_and(Self::identifies))
                .or(newest)
                .unwrap_or(Self::Whole(Role::Custom))
        };
        match slot {
            Self::Composite(data_type)
                if CODED_TYPES.contains(&data_type) && is_clinical(name.as_str(), number) =>
            {
                Self::Clinical
            }
            slot => slot,
        }
    }

    /// Allows for senders who put plain text, or a bare document, where the type has components.
    pub fn narrowed_to(self, repetition: Part) -> Self {
        let first = repetition.part(1).raw();
        match self {
            Self::Clinical if first.is_empty() || first.trim().contains(' ') => Self::Whole(Role::Text),
            Self::Composite("ED") if first == repetition.raw() => Self::Whole(Role::Document),
            _ => self,
        }
    }

    /// The part at `position`, counted from 1.
    pub fn inner(self, position: usize) -> Self {
        match self {
            Self::Whole(_) => self,
            Self::Clinical if matches!(position, 1 | 3 | 4 | 6) => Self::Whole(Role::Kept),
            Self::Clinical => Self::Whole(Role::CodeText),
            Self::Composite(owner) => component(owner, position).map(Self::Whole).unwrap_or_else(|| {
                Self::of_type(dictionary::components(owner).get(position - 1).map_or("", |it| it.data_type))
            }),
        }
    }

    /// Of its first value.
    pub fn role(self) -> Role {
        if let Self::Whole(role) = self { role } else { self.inner(1).role() }
    }

    fn identifies(self) -> bool {
        self.role().identifies()
    }

    fn described(version: &str, segment: SegmentName, number: usize) -> Option<Self> {
        Some(Self::of_type(dictionary::segment_in(version, segment)?.fields.get(number - 1)?.data_type))
    }

    fn of_value_type(stated: &str) -> Self {
        const COMPOSITES: [&str; 26] = [
            "AD", "CE", "CF", "CK", "CN", "CNE", "CNN", "CWE", "CX", "DLN", "DR", "ED", "EI", "EIP", "NDL",
            "PLN", "PN", "PPN", "RP", "SN", "TQ", "XAD", "XCN", "XON", "XPN", "XTN",
        ];
        let composite = COMPOSITES.into_iter().find(|known| *known == stated);
        composite.map_or_else(|| Self::Whole(plain(stated).unwrap_or(Role::Text)), Self::Composite)
    }

    fn of_type(data_type: &'static str) -> Self {
        match plain(data_type) {
            Some(role) => Self::Whole(role),
            None if dictionary::components(data_type).is_empty() => Self::Whole(Role::Text),
            None => Self::Composite(data_type),
        }
    }
}

/// Whether a field holds a name, an address, a number or a date of somebody's.
pub(crate) fn identifies(segment: SegmentName, number: usize) -> bool {
    let slot = untyped_field(segment.as_str(), number).map(Slot::Whole);
    slot.or_else(|| Slot::described(dictionary::NEWEST, segment, number)).is_some_and(Slot::identifies)
}

fn plain(data_type: &str) -> Option<Role> {
    Some(match data_type {
        "DT" | "DTM" | "TS" | "DR_SIMPLE" => Role::Date,
        "TN" => Role::Phone,
        "ID" | "IS" => Role::Code,
        "NM" | "SI" | "NA" | "MA" => Role::Number,
        _ => return None,
    })
}

/// A component whose own type says too little.
fn component(owner: &str, position: usize) -> Option<Role> {
    Some(match (owner, position) {
        ("XPN" | "PN", 1..=3 | 15) => Role::Name,
        ("XCN" | "CN" | "CNN" | "CN_SIMPLE" | "PPN", 1) => Role::Identifier,
        ("XCN" | "CN" | "CNN" | "CN_SIMPLE" | "PPN", 2..=4) => Role::Name,
        ("XON", 1) => Role::Place,
        ("XON", 3 | 10) => Role::Identifier,
        ("XAD" | "AD", 1 | 2 | 20) | ("LA2", 9 | 10) => Role::Street,
        ("XAD" | "AD", 3 | 8 | 9) | ("LA2", 11 | 16) => Role::Place,
        ("XAD" | "AD", 4) | ("LA2", 12) => Role::Region,
        ("XAD" | "AD", 5 | 10) | ("LA2", 13) => Role::Identifier,
        ("XAD", 19) => Role::Name,
        ("XTN", 1 | 6..=8 | 12) => Role::Phone,
        ("XTN", 4) => Role::Email,
        ("XTN", 9) => Role::Place,
        ("CX" | "CK" | "CK_ACCOUNT_NO" | "CM_PAT_ID" | "CM_PAT_ID_0192", 1 | 2) | ("OSD", 2 | 4) => {
            Role::Identifier
        }
        ("EI" | "DLN" | "PLN" | "PI" | "AUI" | "CM_AUI" | "CM_PI" | "CM_PLN" | "CM_LICENSE_NO", 1) => {
            Role::Identifier
        }
        ("CM_PLACER" | "CM_FILLER" | "CM_GROUP_ID", 1) => Role::Identifier,
        ("HD", 1) => Role::CodeText,
        ("EI" | "HD", _) => Role::Kept,
        ("CE" | "CWE" | "CNE", 1 | 3) => Role::Code,
        ("ED", 5..) | ("RP", 1) => Role::Document,
        ("ED", 1) => Role::Code,
        _ => return None,
    })
}

/// A field that the standard types as plain text though it identifies, or that must stay for the message to be read.
fn untyped_field(segment: &str, number: usize) -> Option<Role> {
    Some(match (segment, number) {
        ("MSH", 1..=6 | 9 | 11 | 12 | 15..=21) | ("OBX", 2) => Role::Kept,
        // Social security, policy, member, accession, prescription and serial numbers.
        ("PID", 19) | ("NK1", 37) | ("GT1", 12) | ("IN1", 8 | 36) | ("IN2", 2 | 6 | 8 | 10) => {
            Role::Identifier
        }
        ("OBR", 18..=21) | ("RXE", 15) | ("RXD", 7) | ("RX1", 26) | ("FT1", 2 | 42) => Role::Identifier,
        ("SID", 3) | ("UB2", 12) | ("CER", 2) | ("PRT", 20) | ("TXA", 16) => Role::Identifier,
        // The county, and places of birth and of an accident.
        ("PID", 12 | 23) | ("NK1", 38) | ("GT1", 56) | ("IN1", 52) => Role::Place,
        ("ACC", 3) => Role::Street,
        ("ACC", 8) | ("IN3", 15) | ("CER", 13) | ("SDD", 7) => Role::Name,
        ("STF", 15) => Role::Email,
        ("QPD", 3..) | ("QRF", 5) | ("RDT", _) => Role::Parameter,
        _ => return None,
    })
}

fn is_clinical(segment: &str, number: usize) -> bool {
    matches!(
        (segment, number),
        ("OBX", 3 | 5 | 6)
            | ("OBR" | "SPM" | "RXG", 4)
            | ("DG1" | "AL1" | "IAM" | "PR1" | "PRB", 3)
            | ("PID", 10 | 22)
            | ("RXO", 1)
            | ("RXE" | "RXD" | "RXC", 2)
            | ("RXA", 5)
            | ("FT1", 7)
    )
}
