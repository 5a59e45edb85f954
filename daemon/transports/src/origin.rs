use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

/// The `url` of a connection: a scheme, host and port.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(rename = "ConnectionOrigin")]
pub(crate) struct Origin(String);

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.as_ref().map(|url| url.origin().ascii_serialization());
        // The text is not quoted, since it may hold a password.
        let origin = origin.filter(|origin| url.is_some_and(|url| url.as_str() == format!("{origin}/")));
        origin.map(Self).ok_or("url takes a scheme, host and port only, such as \"http://192.168.1.20:8123\"")
    }
}

impl Origin {
    /// Without a final slash.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` for a path that is not absolute, which could name another host.
    pub fn join(&self, path: &str) -> Option<Url> {
        path.starts_with('/').then(|| Url::parse(&format!("{}{path}", self.0)).ok())?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_no_login_or_path_and_no_path_leads_away_from_it() {
        let read = |text: &str| Origin::try_from(text.to_owned());
        for text in ["plug.test", "ftp://plug.test", "http://me:secret@plug.test", "http://plug.test/api", ""] {
            assert!(read(text).is_err(), "{text}");
        }
        let origin = read("http://plug.test:80/").unwrap();
        for path in ["//other.test/", "/\\other.test", "/@other.test", "/../x?y=http://other.test"] {
            assert_eq!(origin.join(path).unwrap().host_str(), Some("plug.test"), "{path}");
        }
        assert!(["@other.test/", ".other.test/", ":81/", ""].iter().all(|path| origin.join(path).is_none()));
    }
}
