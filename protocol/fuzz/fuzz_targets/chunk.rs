//! Whatever pieces arrive, a message that comes out is its own pieces in order.
#![no_main]

use std::collections::HashMap;

use tabwire_protocol::CallId;
use tabwire_protocol::chunk::{Assembler, Chunk};

libfuzzer_sys::fuzz_target!(|pieces: Vec<(u8, u8, &str, bool)>| {
    let (mut assembler, mut expected) = (Assembler::default(), HashMap::<_, Vec<String>>::new());
    for (of, index, text, last) in pieces {
        let (of, index) = (CallId(u64::from(of % 4)), usize::from(index % 8));
        let _ = serde_json::from_str::<Chunk<String>>(text);
        let wire = serde_json::to_string(&Chunk { last, ..Chunk::next(of, index, text) }).unwrap();
        let mut so_far = expected.remove(&of).unwrap_or_default();
        so_far.push(text.to_owned());
        match assembler.push(serde_json::from_str::<Chunk<String>>(&wire).unwrap(), text.len()) {
            Ok(Some(message)) => assert!(last && message == so_far && message.len() == index + 1),
            Ok(None) => drop(expected.insert(of, so_far)),
            Err(_) => {}
        }
    }
});
