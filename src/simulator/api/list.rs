//! `GET /indexers`, with the pagination style of each API version.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::definition::build_visible_definition;
use super::{ErrorResponse, PaginationStyle, RequestContext};
use crate::simulator::IndexerSpec;

pub(super) fn build_list_page(context: &RequestContext) -> Result<Value, ErrorResponse> {
    let (skip, size) = parse_pagination(context)?;
    let select = context.query.get("$select").filter(|select| *select != "*");
    let specs = context
        .service
        .indexers()
        .skip(skip)
        .take(size)
        .map(|indexer| indexer.spec());
    let value = specs
        .map(|spec| serialize_definition(spec, context.version.name, select))
        .collect::<Result<Vec<_>, _>>()?;
    let mut body =
        json!({"@odata.context": context.format_odata_context("indexers"), "value": value});
    if context.version.pagination == PaginationStyle::NextLink
        && skip.saturating_add(size) < context.service.indexers().len()
    {
        let select = select.map_or(String::new(), |select| {
            format!("&$select={}", select.replace(' ', ""))
        });
        let origin = &context.origin;
        let version = context.version.name;
        let next_skip = skip + size;
        // The percent-encoded padding detects a client that encodes the link twice.
        let link = format!(
            "{origin}/indexers?api-version={version}{select}&$skiptoken={next_skip}-{size}%3d"
        );
        body["@odata.nextLink"] = link.into();
    }
    Ok(body)
}

/// Returns the number of indexers to skip, and the page size.
fn parse_pagination(context: &RequestContext) -> Result<(usize, usize), ErrorResponse> {
    let accepted: &[&str] = match context.version.pagination {
        PaginationStyle::None => &[],
        PaginationStyle::TopSkip => &["$top", "$skip"],
        PaginationStyle::NextLink => &["pageSize", "$skiptoken"],
    };
    let present: Vec<_> = ["$top", "$skip", "pageSize", "$skiptoken"]
        .into_iter()
        .filter(|name| context.query.contains_key(*name))
        .collect();
    if let Some(name) = present.iter().find(|name| !accepted.contains(name)) {
        return Err(ErrorResponse::bad_request(format!(
            "The parameter {name} is not supported in this API version."
        )));
    }
    if present.is_empty() && context.is_serverless() {
        return Err(ErrorResponse::bad_request(
            "A serverless service lists its indexers only in pages.",
        ));
    }
    let parse_number =
        |name: &str, range: RangeInclusive<usize>, default: usize| match context.query.get(name) {
            None => Ok(default),
            Some(text) => text
                .parse()
                .ok()
                .filter(|number| range.contains(number))
                .ok_or_else(|| {
                    ErrorResponse::bad_request(format!(
                        "{name} must be between {} and {}.",
                        range.start(),
                        range.end()
                    ))
                }),
        };
    let default = context.service.options().default_page_size;
    match (context.version.pagination, context.query.get("$skiptoken")) {
        (PaginationStyle::None, _) => Ok((0, usize::MAX)),
        (PaginationStyle::TopSkip, _) => Ok((
            parse_number("$skip", 0..=100_000, 0)?,
            parse_number("$top", 1..=1_000, 50)?,
        )),
        (PaginationStyle::NextLink, None) => Ok((0, parse_number("pageSize", 1..=3_000, default)?)),
        (PaginationStyle::NextLink, Some(_)) if present.contains(&"pageSize") => Err(
            ErrorResponse::bad_request("pageSize cannot be combined with a continuation token."),
        ),
        (PaginationStyle::NextLink, Some(token)) => parse_continuation_token(token)
            .ok_or_else(|| ErrorResponse::bad_request("The continuation token is not valid.")),
    }
}

fn parse_continuation_token(token: &str) -> Option<(usize, usize)> {
    let (skip, size) = token.strip_suffix('=')?.split_once('-')?;
    Some((skip.parse().ok()?, size.parse().ok()?))
}

fn serialize_definition(
    spec: &IndexerSpec,
    api_version: &str,
    select: Option<&String>,
) -> Result<Value, ErrorResponse> {
    let mut definition = build_visible_definition(spec, api_version);
    let Some(select) = select else {
        return Ok(definition);
    };
    let take_field = |name: &str| match definition.get_mut(name) {
        Some(value) => Ok((name.to_owned(), value.take())),
        None => Err(ErrorResponse::bad_request(format!(
            "Could not find a property named '{name}'."
        ))),
    };
    select.split(',').map(str::trim).map(take_field).collect()
}
