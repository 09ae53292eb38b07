mod admission;
mod blocking;
mod check;
mod daemon;
mod json_fields;
#[cfg(target_os = "linux")]
mod limits;
mod plan;
mod reload;
mod status;
