//! Credential and cloud selection from the settings and the environment. No test sends a request.

use azure_search_exporter::config::{ConfigSources, Credential, Identity};

const SERVICE: &str = "[[services]]\nendpoint = 'https://contoso.search.windows.net'";
const DISCOVERY: &str = "[discovery]\nsubscriptions = ['0']";
const APPLICATION: [&str; 2] = ["AZURE_TENANT_ID", "AZURE_CLIENT_ID"];
const TOKEN_FILE: &str = "AZURE_FEDERATED_TOKEN_FILE";
const SECRET: &str = "AZURE_CLIENT_SECRET";

/// A variable is `NAME=value`, or a name whose value is irrelevant.
fn load_identity(config: &str, variables: &[&str]) -> Result<Identity, String> {
    let env = variables
        .iter()
        .map(|&variable| variable.split_once('=').unwrap_or((variable, "x")))
        .collect();
    let settings = ConfigSources {
        env,
        ..ConfigSources::default()
    }
    .parse(config)
    .map_err(|errors| errors.to_string())?;
    Ok(settings.identity.unwrap())
}

#[test]
fn credential_follows_environment_unless_configured() {
    let get_label = |top_level_keys: &str, variables: &[&str]| {
        load_identity(
            &format!("{top_level_keys}\n{SERVICE}"),
            &[&APPLICATION, variables].concat(),
        )
        .unwrap()
        .credential
        .label()
    };
    let all_variables = [TOKEN_FILE, SECRET, "IDENTITY_ENDPOINT", "IDENTITY_HEADER"];
    assert_eq!(get_label("", &all_variables), "workload identity");
    assert_eq!(get_label("", &all_variables[1..]), "client secret");
    assert_eq!(
        get_label("", &all_variables[2..]),
        "user-assigned managed identity"
    );
    assert_eq!(get_label("", &[]), "Azure CLI");
    assert_eq!(
        get_label("credential = 'client_secret'", &all_variables),
        "client secret"
    );
    assert_eq!(
        get_label("credential = 'azure_cli'", &all_variables),
        "Azure CLI"
    );
}

#[test]
fn instance_metadata_credential_requires_explicit_setting() {
    let incomplete_variables: [&[&str]; 5] = [
        &["AZURE_CLIENT_ID"],
        &["IDENTITY_ENDPOINT"],
        &["IDENTITY_HEADER"],
        &["IDENTITY_ENDPOINT", "IDENTITY_HEADER="],
        &["MSI_ENDPOINT", "MSI_SECRET"],
    ];
    for variables in incomplete_variables {
        assert_eq!(
            load_identity(SERVICE, variables)
                .unwrap()
                .credential
                .label(),
            "Azure CLI",
            "{variables:?}"
        );
    }
    let explicit = load_identity(&format!("credential = 'managed_identity'\n{SERVICE}"), &[]);
    assert_eq!(
        explicit.unwrap().credential,
        Credential::Managed { client_id: None }
    );
}

#[test]
fn cloud_follows_setting_endpoint_or_authority() {
    for (name, suffix, authority) in [
        (
            "public",
            "search.windows.net",
            "https://login.microsoftonline.com",
        ),
        (
            "us_government",
            "search.azure.us",
            "https://login.microsoftonline.us",
        ),
        ("china", "search.azure.cn", "https://login.chinacloudapi.cn"),
    ] {
        let expected = load_identity(&format!("cloud = '{name}'\n{DISCOVERY}"), &[]).unwrap();
        assert_eq!(
            (expected.cloud.host_suffix, &*expected.authority.to_string()),
            (&*format!(".{suffix}"), authority)
        );
        assert_eq!(
            load_identity(
                &format!("[[services]]\nendpoint = 'https://a.{suffix}'"),
                &[]
            ),
            Ok(expected.clone())
        );
        assert_eq!(
            load_identity(DISCOVERY, &[&format!("AZURE_AUTHORITY_HOST={authority}/")]),
            Ok(expected)
        );
    }
}

#[test]
fn invalid_identity_error_names_key() {
    let cases: [(&str, &[&str], &[&str]); 6] = [
        ("", &[TOKEN_FILE], &APPLICATION),
        (
            "credential = 'workload_identity'",
            &APPLICATION,
            &[TOKEN_FILE],
        ),
        ("credential = 'client_secret'", &APPLICATION, &[SECRET]),
        (
            "",
            &["AZURE_AUTHORITY_HOST=http://localhost"],
            &["AZURE_AUTHORITY_HOST: must be an https URL"],
        ),
        (
            "cloud = 'china'",
            &[],
            &["cloud: contoso is in another cloud"],
        ),
        ("client_id = '0'", &[], &["client_id", "managed_identity"]),
    ];
    for (top_level_keys, variables, expected) in cases {
        let error = load_identity(&format!("{top_level_keys}\n{SERVICE}"), variables).unwrap_err();
        assert!(
            expected.iter().all(|substring| error.contains(substring)),
            "{top_level_keys}: {error}"
        );
    }
}
