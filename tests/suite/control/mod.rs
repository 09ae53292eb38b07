mod apply;
mod decision;
pub mod guard;
