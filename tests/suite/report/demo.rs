//! What `demo` shows, at fixed times of day.

use azure_search_exporter::config::ConfigSources;
use azure_search_exporter::demo::Demo;
use azure_search_exporter::poll::{Recorder, Supervisor};
use azure_search_exporter::{control, server};
use serde_json::Value;
use test_support::exporter::build_client;
use test_support::fixtures::time_at_hour;
use test_support::prometheus::wait_until;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

/// Stops when dropped.
pub struct RunningDemo {
    pub url: String,
    _tasks: JoinSet<()>,
}

impl RunningDemo {
    /// Returns once every service is read and has a forecast from its history.
    pub async fn start(hour: f64) -> Self {
        let demo = Demo::start(ConfigSources::default(), time_at_hour(hour))
            .await
            .unwrap();
        let listener = server::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (supervisor, fleet) = Supervisor::start(demo.settings, demo.store);
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            let _servers = demo.servers;
            tokio::select! {
                never = control::run_guards(fleet.clone()) => match never {},
                never = Recorder::record_fleet(fleet.clone()) => match never {},
                never = server::serve(listener, fleet) => match never {},
                never = supervisor.run(mpsc::channel(1).1) => match never {},
            }
        });
        let demo = Self { url, _tasks: tasks };
        wait_until("the demo is read", async || {
            let is_ready = |service: &Value| {
                service["indexers_unread"] == 0
                    && service["forecast"]["history_days"].as_u64() > Some(0)
            };
            demo.get_services().await.iter().all(is_ready).then_some(())
        })
        .await;
        demo
    }

    async fn get_text(&self, path: &str) -> String {
        let request = build_client()
            .build()
            .unwrap()
            .get(format!("{}{path}", self.url));
        request.send().await.unwrap().text().await.unwrap()
    }

    async fn get_services(&self) -> Vec<Value> {
        let mut report: Value =
            serde_json::from_str(&self.get_text("/api/v1/services").await).unwrap();
        serde_json::from_value(report["services"].take()).unwrap()
    }
}

#[tokio::test]
async fn demo_shows_risk_cause_tenants_history_and_failure_at_any_time() {
    // The last two are on a Saturday and a Monday.
    for hour in [0.01, 4.1, 12.9, 19.6, 23.9, 82.2, 127.7] {
        let demo = RunningDemo::start(hour).await;
        let services = demo.get_services().await;
        let verdicts: Vec<_> = services.iter().map(|service| &service["verdict"]).collect();
        assert_eq!(
            verdicts,
            ["at_risk", "on_track", "no_quota"],
            "at {hour}: {}",
            services[0]["forecast"]
        );
        assert_eq!(services[0]["tenants"].as_array().unwrap().len(), 81);
        assert!(
            services[0]["cause_summary"]
                .as_str()
                .unwrap()
                .contains("woodgrove"),
            "at {hour}: {}",
            services[0]["cause_summary"]
        );

        let page = demo.get_text("/?service=contoso-prod").await;
        for text in [
            "Most above usual",
            "Usual day",
            "80% interval",
            "Ran out on",
            ">1 failing<",
        ] {
            assert!(page.contains(text), "at {hour}, the page lacks {text}");
        }
        assert!(!page.contains("No history"), "at {hour}");
    }
}
