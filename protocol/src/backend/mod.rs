//! The rules that both back ends, the extension and `tabwire connect`, apply to CDP, so that a
//! client cannot tell them apart.

pub mod commands;
pub mod navigation;
pub mod targets;
pub mod uploads;
