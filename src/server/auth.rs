//! Authentication with the token in `bearer_token_file`.
//!
//! A browser signs in with HTTP Basic, with the token as the password. It then attaches those
//! credentials to requests that other sites start, so they are valid only for GET and HEAD.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{AUTHORIZATION, HeaderValue, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use subtle::ConstantTimeEq;

use super::response::{self, HttpResponse};
use crate::poll::Fleet;
use crate::secret::Secret;

const BASIC_CHALLENGE: &str = r#"Basic realm="azure-search-exporter", charset="UTF-8""#;

/// The error response, if a bearer token is configured and `request` does not carry it.
pub async fn reject_unauthenticated(request: &Parts, fleet: &Fleet) -> Option<HttpResponse> {
    let Ok(expected) = Secret::load_file(fleet.settings.bearer_token_file.as_ref()?).await else {
        return Some(response::build_text(
            StatusCode::SERVICE_UNAVAILABLE,
            "bearer_token_file is unreadable or empty\n",
        ));
    };
    let token = extract_token(request);
    if token.is_some_and(|token| {
        token
            .trim_ascii()
            .ct_eq(expected.expose().as_bytes())
            .into()
    }) {
        return None;
    }
    let mut response = response::build_text(
        StatusCode::UNAUTHORIZED,
        "send the token as `Authorization: Bearer TOKEN`; in a browser, sign in with any user name \
         and the token as the password\n",
    );
    let headers = response.headers_mut();
    headers.append(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    if is_read_only(request) {
        headers.append(WWW_AUTHENTICATE, HeaderValue::from_static(BASIC_CHALLENGE));
    }
    Some(response)
}

fn is_read_only(request: &Parts) -> bool {
    matches!(request.method, Method::GET | Method::HEAD)
}

fn extract_token(request: &Parts) -> Option<Vec<u8>> {
    let header = request.headers.get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, credentials) = header.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credentials.into());
    }
    if !scheme.eq_ignore_ascii_case("basic") || !is_read_only(request) {
        return None;
    }
    let mut user_and_password = BASE64_STANDARD.decode(credentials.trim()).ok()?;
    let colon_index = user_and_password.iter().position(|&byte| byte == b':')?;
    Some(user_and_password.split_off(colon_index + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn basic_password_is_token_only_for_read_only_methods() {
        let header = format!("Basic {}", BASE64_STANDARD.encode("anyone:a:b"));
        let tokens = [Method::GET, Method::HEAD, Method::POST, Method::DELETE].map(|method| {
            let request = hyper::Request::builder()
                .method(method)
                .header(AUTHORIZATION, &header);
            extract_token(&request.body(()).unwrap().into_parts().0)
        });
        assert_eq!(
            tokens,
            [Some(b"a:b".into()), Some(b"a:b".into()), None, None]
        );
    }
}
