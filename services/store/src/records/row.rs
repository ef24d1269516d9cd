/// Declares a struct whose fields are read from the columns of the same names.
///
/// sqlx's own derive would add a second copy of sqlx to the build.
macro_rules! row {
    ($visibility:vis struct $name:ident { $($field_visibility:vis $field:ident: $type:ty,)* }) => {
        #[derive(Clone)]
        $visibility struct $name {
            $($field_visibility $field: $type,)*
        }

        impl sqlx::FromRow<'_, sqlx::postgres::PgRow> for $name {
            fn from_row(row: &sqlx::postgres::PgRow) -> Result<Self, sqlx::Error> {
                Ok(Self { $($field: sqlx::Row::try_get(row, stringify!($field))?,)* })
            }
        }
    };
}

pub(super) use row;
