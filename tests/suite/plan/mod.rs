mod costs;
mod mitigation;
mod policies;
mod scenario;
mod schedules;
