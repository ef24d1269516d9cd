//! Enums as people read them.

use crate::v1::FlowState;

impl FlowState {
    /// Such as `retrying`.
    pub fn word(self) -> String {
        self.as_str_name().trim_start_matches("FLOW_STATE_").to_lowercase()
    }
}
