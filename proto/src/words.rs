//! Enums as people read them.

use crate::v1::{DeliveryState, FlowState, Period, Role};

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

impl Period {
    /// From `hour`, `day` or `month`.
    pub fn from_word(word: &str) -> Option<Self> {
        Self::from_str_name(&format!("PERIOD_{}", word.to_uppercase()))
    }
}

impl Role {
    /// Each may do all that those before it may. Their numbers are in another order.
    pub const RANKED: [Self; 5] = [Self::Viewer, Self::Reader, Self::Analyst, Self::Operator, Self::Admin];

    /// `None`, which is lowest, for a role that cannot sign in.
    pub fn rank(self) -> Option<usize> {
        Self::RANKED.iter().position(|role| *role == self)
    }

    /// Such as `analyst`.
    pub fn word(self) -> String {
        self.as_str_name().trim_start_matches("ROLE_").to_lowercase()
    }

    /// The inverse of `word`.
    pub fn from_word(word: &str) -> Option<Self> {
        Self::from_str_name(&format!("ROLE_{}", word.to_uppercase()))
    }
}
