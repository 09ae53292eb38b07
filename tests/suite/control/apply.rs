//! `apply` and `undo`, through the real binary.

use std::collections::BTreeMap;
use std::process::Stdio;

use azure_search_exporter::simulator::{
    AccessControl, IndexerSpec, SimulatedSchedule, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use hyper::StatusCode;
use serde_json::{Value, json};
use test_support::exporter::{CommandOutput, ExporterSetup, create_fast_setup};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::build_service;
use test_support::plans::{assert_contains_words, lasts_until_reset};
use test_support::write_faults::{WriteFault, WriteFaultServer};

const SECRET: &str = "customer-data-secret";
const NAMES: [&str; 8] = [
    "a",
    "b",
    "c",
    "d",
    "e",
    "it's a/b?é\u{1b}",
    "premium-1",
    "premium-2",
];
const POLICIES: &str =
    "log_level = 'trace'\n[[policies]]\nindexers = ['premium-*']\npriority = 'high'\n";

type Definitions = BTreeMap<String, Value>;

/// At 12:30, eight indexers have used 7,111 s each, and each needs 6,017 s more. Four must be postponed.
async fn start_server() -> WriteFaultServer {
    let specs = NAMES.map(|name| {
        let mut spec = IndexerSpec::scheduled(name, HOUR, 547.0);
        spec.set_property("futureProperty", json!({"nested": [1.5, null, SECRET]}));
        spec
    });
    WriteFaultServer::start(build_service(SimulatorOptions::default(), 12.5, specs)).await
}

fn create_setup(server: &WriteFaultServer) -> ExporterSetup {
    create_fast_setup(POLICIES, &server.server)
}

/// Also asserts that the secret is in neither the output nor the store, and that names are escaped.
async fn run_expecting(setup: &ExporterSetup, arguments: &[&str], status: i32) -> CommandOutput {
    let output = setup.run(arguments).await;
    assert_eq!(
        output.status, status,
        "{arguments:?}\n{}\n{}",
        output.stdout, output.stderr
    );
    let store = std::fs::read(setup.store_path()).unwrap_or_default();
    assert!(!String::from_utf8_lossy(&store).contains(SECRET));
    for text in [&output.stdout, &output.stderr] {
        assert!(!text.contains(SECRET) && !text.contains('\u{1b}'), "{text}");
    }
    output
}

async fn save_plan(setup: &ExporterSetup, arguments: &[&str]) -> Value {
    let text = run_expecting(setup, arguments, 0).await.stdout;
    setup.write("plan.json", &text);
    serde_json::from_str(&text).unwrap()
}

/// Asserts that nothing but schedules differs, and returns the names of the indexers whose schedule does.
fn list_rescheduled(server: &WriteFaultServer, original: &Definitions) -> Vec<String> {
    let mut names = Vec::new();
    for (name, mut definition) in server.read_definitions() {
        let schedule = std::mem::replace(
            &mut definition["schedule"],
            original[&name]["schedule"].clone(),
        );
        assert_eq!(definition, original[&name]);
        if schedule != original[&name]["schedule"] {
            names.push(name);
        }
    }
    names
}

#[tokio::test]
async fn apply_today_saves_the_day_and_needs_no_second_write() {
    let server = start_server().await;
    let original = server.read_definitions();
    let setup = create_setup(&server).with_env("KEY", AccessControl::WRITER_KEY);
    let output = run_expecting(&setup, &["apply", "--today", "--yes"], 0).await;
    assert_contains_words(&output.stdout, "knowledge sources cannot be listed");
    let postponed = list_rescheduled(&server, &original);
    assert!(
        postponed.len() >= 4 && !postponed.iter().any(|name| name.starts_with("premium")),
        "{postponed:?}"
    );
    assert_eq!(server.take_put_count(), postponed.len());
    assert_contains_words(
        &run_expecting(&setup, &["apply", "--today", "--yes"], 0)
            .await
            .stdout,
        "Nothing to change",
    );

    let mut service = server.simulator.with_service(|service| service.clone());
    assert!(lasts_until_reset(&mut service));
    service.advance(MINUTE);
    assert!(
        service.indexers().all(|indexer| indexer.is_running()),
        "all resume at 00:00"
    );
}

#[tokio::test]
async fn undo_restores_every_definition_after_each_fault_and_a_repeat() {
    let forever = usize::MAX;
    for (fault, faulty_count, status, reason) in [
        (
            WriteFault::Reject(StatusCode::FORBIDDEN),
            forever,
            1,
            "indexers/write",
        ),
        (
            WriteFault::Reject(StatusCode::BAD_REQUEST),
            1,
            1,
            "HTTP 400",
        ),
        (WriteFault::Reject(StatusCode::CONFLICT), 1, 0, ""),
        (
            WriteFault::ApplyAndFail(StatusCode::CONFLICT),
            forever,
            0,
            "",
        ),
        (
            WriteFault::Reject(StatusCode::PRECONDITION_FAILED),
            forever,
            1,
            "HTTP 412",
        ),
        (WriteFault::Reject(StatusCode::TOO_MANY_REQUESTS), 2, 0, ""),
        (
            WriteFault::Reject(StatusCode::TOO_MANY_REQUESTS),
            forever,
            1,
            "throttled",
        ),
        (
            WriteFault::ApplyAndFail(StatusCode::INTERNAL_SERVER_ERROR),
            1,
            0,
            "",
        ),
        (WriteFault::LoseResponse, 1, 0, ""),
    ] {
        let server = start_server().await;
        let original = server.read_definitions();
        let setup = create_setup(&server);
        let plan = save_plan(&setup, &["plan", "--today", "--json"]).await;
        let arguments = ["apply", "--plan", "plan.json", "--yes"];
        server.inject_fault(fault, 1, faulty_count);
        let output = run_expecting(&setup, &arguments, status).await;
        assert_contains_words(&(output.stdout + &output.stderr), reason);

        server.clear_fault();
        run_expecting(&setup, &arguments, 0).await;
        let expected_count = plan["services"][0]["disable"].as_array().unwrap().len();
        assert_eq!(
            list_rescheduled(&server, &original).len(),
            expected_count,
            "{fault:?}"
        );

        server.inject_fault(fault, 1, faulty_count);
        run_expecting(&setup, &["undo", "--yes"], status).await;
        server.clear_fault();
        run_expecting(&setup, &["undo", "--yes"], 0).await;
        assert_eq!(server.read_definitions(), original, "{fault:?}");
    }
}

#[tokio::test]
async fn undo_restores_every_definition_after_sigkill_during_apply() {
    for (fault, is_repeated) in [
        (WriteFault::Hang, true),
        (WriteFault::ApplyAndHang, true),
        (WriteFault::ApplyAndHang, false),
    ] {
        let server = start_server().await;
        let original = server.read_definitions();
        let setup = create_setup(&server);
        server.inject_fault(fault, 2, 1);
        let mut command = setup.build_command();
        command
            .args(["apply", "--yes", "--config", "config.toml"])
            .stdout(Stdio::null());
        let mut child = command.spawn().unwrap();
        server.wait_for_hang().await;
        child.kill().await.unwrap();
        assert!(list_rescheduled(&server, &original).len() >= 2);

        if is_repeated {
            run_expecting(&setup, &["apply", "--yes"], 0).await;
            run_expecting(&setup, &["apply", "--today", "--yes"], 0).await;
        }
        run_expecting(&setup, &["undo", "--yes"], 0).await;
        assert_eq!(server.read_definitions(), original, "{fault:?}");
    }
}

#[tokio::test]
async fn apply_and_undo_keep_the_edits_of_others() {
    let server = start_server().await;
    let mut expected = server.read_definitions();
    let setup = create_setup(&server);
    server.inject_fault(WriteFault::ConcurrentEdit, 0, 1);
    run_expecting(&setup, &["apply", "--today", "--yes"], 0).await;
    expected.get_mut("a").unwrap()["description"] = json!("edited");
    assert_eq!(list_rescheduled(&server, &expected)[..3], ["a", "b", "c"]);

    server.simulator.with_service(|service| {
        service.reschedule_indexer("b", Some(SimulatedSchedule::every(2.0 * HOUR, 0.0)));
        service.delete_indexer("c");
    });
    let output = run_expecting(&setup, &["undo", "--yes"], 0).await;
    assert_contains_words(&output.stdout, "skipped b: somebody has edited");
    assert_eq!(list_rescheduled(&server, &expected), ["b"]);
    assert!(!server.read_definitions().contains_key("c"));
}

#[tokio::test]
async fn undo_reverts_one_change_set_at_a_time_newest_first() {
    let server = start_server().await;
    let original = server.read_definitions();
    let setup = create_setup(&server);
    let apply = async |arguments| {
        let output = run_expecting(&setup, arguments, 0).await;
        output.stdout.split_whitespace().last().unwrap().to_owned()
    };
    let first_set = apply(&["apply", "--today", "--yes"]).await;
    let postponed = server.read_definitions();
    let second_set = apply(&["apply", "--yes"]).await;

    let output = run_expecting(
        &setup,
        &["undo", "--change-set", &first_set, "--dry-run"],
        1,
    )
    .await;
    assert_contains_words(
        &output.stdout,
        &format!("the later change set {second_set} is still in effect"),
    );
    run_expecting(&setup, &["undo", "--change-set", "999", "--yes"], 2).await;
    run_expecting(&setup, &["undo", "--change-set", &second_set, "--yes"], 0).await;
    assert_eq!(server.read_definitions(), postponed);
    run_expecting(&setup, &["undo", "--change-set", &first_set, "--yes"], 0).await;
    assert_eq!(server.read_definitions(), original);
}

#[tokio::test]
async fn apply_writes_nothing_without_consent_or_a_persistent_store() {
    let server = start_server().await;
    let setup = create_setup(&server);
    assert_contains_words(
        &run_expecting(&setup, &["apply", "--today"], 2).await.stderr,
        "add --yes",
    );
    let output = run_expecting(&setup, &["apply", "--today", "--yes", "--dry-run"], 0).await;
    assert_contains_words(
        &output.stdout,
        "a PT1H from 2020-01-01T00:00:00Z PT1H from 2027-03-11T00:00:00Z",
    );
    let in_memory = create_fast_setup("history_retention_days = 0", &server.server);
    assert_contains_words(
        &run_expecting(&in_memory, &["apply", "--yes"], 1)
            .await
            .stderr,
        "no persistent history store",
    );
    std::fs::write(
        setup.store_path(),
        "not a database, but long enough to have a header",
    )
    .unwrap();
    assert_contains_words(
        &run_expecting(&setup, &["apply", "--yes"], 1).await.stdout,
        "the change journal cannot be used",
    );
    assert_eq!(server.take_put_count(), 0);
}

#[tokio::test]
async fn apply_replaces_indexers_that_are_unsafe_to_write() {
    let server = start_server().await;
    server.simulator.with_service(|service| {
        let key = json!({"accessCredentials": {"applicationId": "1", "applicationSecret": SECRET}});
        service.edit_indexer("a", |spec| spec.set_property("encryptionKey", key));
        service.edit_indexer("b", |spec| spec.knowledge_source = Some("source".into()));
    });
    let original = server.read_definitions();
    let output = run_expecting(&create_setup(&server), &["apply", "--today", "--yes"], 0).await;
    assert_contains_words(&output.stdout, "skipped a: Azure withholds a secret");
    assert_contains_words(&output.stdout, "skipped b: a knowledge source created it");
    assert_eq!(list_rescheduled(&server, &original), NAMES[2..6]);
}

#[tokio::test]
async fn apply_refuses_a_saved_plan_that_is_foreign_forbidden_or_stale() {
    let server = start_server().await;
    let other = start_server().await;
    let setup = create_setup(&server);
    let plan = save_plan(&setup, &["plan", "--today", "--json"])
        .await
        .to_string();
    let arguments = ["apply", "--plan", "plan.json", "--yes"];
    let url = format!("{}/indexers/a?", server.server.endpoint());
    for (from, to, status, expected) in [
        (
            &*server.server.endpoint(),
            &*other.server.endpoint(),
            1,
            "not that of a configured service",
        ),
        (
            &url,
            &format!("{}/indexers/a?", other.server.endpoint()),
            2,
            "url outside",
        ),
        (
            r#""name":"a""#,
            r#""name":"premium-1""#,
            1,
            "its priority is high",
        ),
        (
            "2020-01-01T00:00:00Z",
            "2020-01-01T00:01:00Z",
            1,
            "has been edited since",
        ),
    ] {
        setup.write("plan.json", plan.replace(from, to));
        assert_contains_words(
            &run_expecting(&setup, &arguments, status).await.stderr,
            expected,
        );
    }
    setup.write("plan.json", &plan);
    server
        .simulator
        .with_service(|service| service.advance(DAY / 2.0));
    assert_contains_words(
        &run_expecting(&setup, &arguments, 1).await.stderr,
        "it is stale",
    );
    assert_eq!(
        (server.take_put_count(), other.simulator.request_count()),
        (0, 0)
    );
}

#[tokio::test]
async fn apply_reads_a_plan_from_standard_input() {
    let server = start_server().await;
    let original = server.read_definitions();
    let setup = create_setup(&server);
    let plan = save_plan(&setup, &["plan", "--json"]).await;
    let mut command = setup.build_command();
    command.args(["apply", "--plan", "-", "--yes", "--config", "config.toml"]);
    let output = command
        .stdin(std::fs::File::open(setup.path("plan.json")).unwrap())
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let changes = plan["services"][0]["changes"].as_array().unwrap();
    assert!(changes.len() >= 2);
    assert_eq!(list_rescheduled(&server, &original).len(), changes.len());
    for change in changes {
        assert_eq!(
            server.read_definitions()[change["name"].as_str().unwrap()]["schedule"],
            change["schedule"]
        );
    }
}

#[tokio::test]
async fn apply_writes_nothing_while_knowledge_sources_are_temporarily_unlisted() {
    let specs = NAMES.map(|name| IndexerSpec::scheduled(name, HOUR, 547.0));
    let proxy = start_fault_proxy(build_service(SimulatorOptions::default(), 12.5, specs)).await;
    let rules = &proxy.fault_rules;
    rules.respond_with_status("/knowledgesources", StatusCode::INTERNAL_SERVER_ERROR);
    let setup = create_fast_setup(POLICIES, &proxy.server);
    let output = run_expecting(&setup, &["apply", "--today", "--yes"], 1).await;
    assert_contains_words(
        &output.stderr,
        "cannot tell whether a knowledge source created it",
    );
    let requests = proxy.simulator.drain_requests();
    assert!(requests.iter().all(|request| request.method == "GET"));
}
