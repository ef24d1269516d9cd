//! Enums as people read them.

use crate::v1::{DeliveryState, FlowState, Role};

impl FlowState {
    /// Such as `retrying`.
    pub fn word(self) -> String {
        self.as_str_name().trim_start_matches("FLOW_STATE_").to_lowercase()
    }
}

impl DeliveryState {
    /// Such as `parked`.
    pub fn word(self) -> String {
        self.as_str_name().trim_start_matches("DELIVERY_STATE_").to_lowercase()
    }
}

impl Role {
    /// Such as `analyst`.
    pub fn word(self) -> String {
        self.as_str_name().trim_start_matches("ROLE_").to_lowercase()
    }

    /// The inverse of `word`.
    pub fn from_word(word: &str) -> Option<Self> {
        Self::from_str_name(&format!("ROLE_{}", word.to_uppercase()))
    }
}
