//! Whatever pieces arrive, a message that comes out is its own pieces in order.
#![no_main]

use std::collections::HashMap;

use tabwire_protocol::CallId;
use tabwire_protocol::chunk::{Assembler, Chunk};

libfuzzer_sys::fuzz_target!(|pieces: Vec<(u8, u8, &str, bool)>| {
    let (mut assembler, mut expected) = (Assembler::default(), HashMap::<_, String>::new());
    for (of, offset, text, last) in pieces {
        let (of, offset) = (CallId(u64::from(of % 4)), usize::from(offset));
        Chunk::at(of, text, offset);
        let _ = serde_json::from_str::<Chunk<'_>>(text);
        let wire = serde_json::to_string(&Chunk { of, offset, text: text.into(), last }).unwrap();
        let so_far = expected.remove(&of).unwrap_or_default() + text;
        match assembler.push(&serde_json::from_str(&wire).unwrap()) {
            Ok(Some(message)) => {
                assert!(last && message == so_far && message.len() == offset + text.len())
            }
            Ok(None) => drop(expected.insert(of, so_far)),
            Err(_) => {}
        }
    }
});
