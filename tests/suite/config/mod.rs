mod endpoint;
mod identity;
mod policies;
mod settings;
