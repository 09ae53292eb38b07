mod causes;
mod fixtures;
mod properties;
mod scenarios;
mod schedules;
mod unattributed;
mod weekly;
