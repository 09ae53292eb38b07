//! Query string parsing, shared by all routes.

/// The decoded parameters of a request URL, in order.
#[derive(Clone, Debug, Default)]
pub struct QueryParameters(Vec<(String, String)>);

impl QueryParameters {
    pub fn parse(query: &str) -> Self {
        // Decoding into string pairs cannot fail: invalid UTF-8 is replaced.
        Self(serde_urlencoded::from_str(query).unwrap_or_default())
    }

    /// The first value of the parameter `name`. It is empty for a flag such as `?today`.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// Whether the flag `name` is on: present, and not set to `false`, `0`, `no` or `off`.
    pub fn is_flag_set(&self, name: &str) -> bool {
        let is_off = |value: &str| {
            ["false", "0", "no", "off"]
                .iter()
                .any(|off| value.eq_ignore_ascii_case(off))
        };
        self.get(name).is_some_and(|value| !is_off(value))
    }

    /// Whether every parameter is one of `names`, and none is repeated.
    pub fn has_only(&self, names: &[&str]) -> bool {
        names.iter().filter(|name| self.get(name).is_some()).count() == self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn get_returns_first_decoded_value() {
        let query = QueryParameters::parse("service=a+%26&service=b&today");
        assert_eq!(query.get("service"), Some("a &"));
        assert_eq!(query.get("today"), Some(""));
        assert_eq!(query.get("json"), None);
    }

    #[test]
    fn flag_is_off_when_absent_or_false() {
        let flags = [
            "json",
            "json=",
            "json=true",
            "json=1",
            "json=False",
            "json=0",
            "",
        ]
        .map(|query| QueryParameters::parse(query).is_flag_set("json"));
        assert_eq!(flags, [true, true, true, true, false, false, false]);
    }
}
