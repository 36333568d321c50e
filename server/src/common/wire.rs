//! Values as they travel between nodes. It is CBOR with field names, since some types leave out fields or flatten them.

use minicbor_serde::Serializer;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ApiError;

/// Serde writes JSON's null, `()` and a unit struct alike, but the reader wants null for the first and an empty array
/// for the others. So `()` can travel only as a whole reply, and a command without fields is declared with braces.
pub fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>, ApiError> {
    let mut bytes = Vec::new();
    let is_unit = size_of::<T>() == 0;
    value.serialize(Serializer::new(&mut bytes).serialize_unit_as_null(!is_unit)).map_err(ApiError::internal)?;
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ApiError> {
    minicbor_serde::from_slice(bytes).map_err(ApiError::internal)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn any_json_arrives_as_it_was_sent() {
        let numbers = json!([0, -1, 0.1, 2.0, u64::MAX, i64::MIN, 1e300]);
        let sent = json!({"z": null, "a": [], "m": {}, "": [null, [null], "é\u{0}", true], "numbers": numbers});
        assert_eq!(decode::<Value>(&encode(&sent).unwrap()).unwrap().to_string(), sent.to_string());
    }

    #[test]
    fn an_empty_reply_arrives() {
        assert_eq!(decode(&encode(&()).unwrap()), Ok(()));
    }
}
