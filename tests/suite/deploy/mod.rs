mod alerting;
mod dashboard_view;
mod dashboards;
mod victoria_metrics;
