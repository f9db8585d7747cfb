use proptest::prelude::*;
use serde_json::{Value, json};
use tabwire_protocol::chunk::{Assembler, Chunk, ChunkError, MAX_UNFINISHED_BYTES};
use tabwire_protocol::envelope::{Request, RequestId};
use tabwire_protocol::frame::{self, Decoder, Frame};
use tabwire_protocol::json::from_str_lossy;
use tabwire_protocol::limits::{MAX_MESSAGE_BYTES, MAX_NATIVE_FRAME_BYTES};
use tabwire_protocol::{CallId, methods};

fn decode_in_reads(stream: &[u8], read_size: usize) -> (Vec<Frame>, Decoder) {
    let (mut frames, mut decoder) = (Vec::new(), Decoder::default());
    for mut read in stream.chunks(read_size) {
        frames.extend(std::iter::from_fn(|| decoder.decode(&mut read)));
        assert!(read.is_empty());
    }
    (frames, decoder)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn frames_survive_however_the_stream_is_cut(
        bodies in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..300), 0..8),
        read_size in 1..400_usize,
    ) {
        let stream: Vec<u8> = bodies.iter().flat_map(|body| frame::encode(&[body]).unwrap()).collect();
        let (frames, decoder) = decode_in_reads(&stream, read_size);
        prop_assert_eq!(frames, bodies.into_iter().map(Frame::Body).collect::<Vec<_>>());
        prop_assert!(!decoder.is_mid_frame());
    }

    #[test]
    fn a_cut_off_frame_is_never_handed_on(body in prop::collection::vec(any::<u8>(), 1..300), cut: prop::sample::Index) {
        let stream = frame::encode(&[&body]).unwrap();
        let (frames, decoder) = decode_in_reads(&stream[..1 + cut.index(stream.len() - 1)], 7);
        prop_assert!(frames.is_empty() && decoder.is_mid_frame());
    }

    #[test]
    fn interleaved_chunks_give_back_each_message(units in prop::collection::vec(("\\PC{1,5}", 1..60_000_usize), 1..3)) {
        let messages: Vec<String> = units.iter().map(|(unit, times)| unit.repeat(*times)).collect();
        let mut assembler = Assembler::default();
        let mut sent = vec![(0, 0); messages.len()];
        let mut whole = vec![None; messages.len()];
        while whole.contains(&None) {
            for (index, message) in messages.iter().enumerate().filter(|(index, _)| whole[*index].is_none()).collect::<Vec<_>>() {
                let (pieces, bytes) = sent[index];
                let chunk = Chunk::next(CallId(index as u64), pieces, &message[bytes..]);
                sent[index] = (pieces + 1, bytes + chunk.text.len());
                let wire = serde_json::to_string(&chunk).unwrap();
                prop_assert!(wire.len() < MAX_NATIVE_FRAME_BYTES);
                let pieces = assembler.push(serde_json::from_str(&wire).unwrap(), chunk.text.len()).unwrap();
                whole[index] = pieces.map(|pieces: Vec<String>| pieces.concat());
            }
        }
        prop_assert!(whole.into_iter().flatten().eq(messages));
    }

    #[test]
    fn any_utf16_string_reads_as_javascript_would_show_it(units in prop::collection::vec(prop_oneof![0xD7FF..0xE001_u16, Just(0x5C), Just(0x75)], 0..12)) {
        let spell = |unit: &u16| match unit {
            0x5C => r"\\".to_owned(),
            0x75 => "ud800".to_owned(),
            other => format!(r"\u{other:04x}"),
        };
        let text = format!("\"{}\"", units.iter().map(spell).collect::<String>());
        let expected = String::from_utf16_lossy(&units).replace('u', "ud800");
        prop_assert_eq!(from_str_lossy::<String>(&text).unwrap(), expected);
    }

    #[test]
    fn a_damaged_request_is_read_or_gets_a_standard_error(at: prop::sample::Index, byte: u8) {
        let mut body = br#"{"id":7,"method":"finalizeTabs","params":{"session_id":"s","turn_id":"t","keep":[{"tabId":1,"status":"handoff"}]}}"#.to_vec();
        let at = at.index(body.len());
        body[at] = byte;
        let error = match Request::parse(&body) {
            Ok(request) => methods::check(&request.method, request.params.get()).err(),
            Err(rejection) => Some(rejection.error),
        };
        match error {
            Some(error) => prop_assert!([-32700, -32600, -32601, -32602].contains(&error.code())),
            None => prop_assert!(serde_json::from_slice::<Value>(&body).is_ok()),
        }
    }
}

#[test]
fn an_oversized_frame_is_reported_at_its_header_and_skipped() {
    let mut stream = (MAX_MESSAGE_BYTES as u32 + 1).to_ne_bytes().to_vec();
    assert_eq!(decode_in_reads(&stream, 4).0, [Frame::Oversized { preview: Vec::new() }]);
    stream.resize(4 + MAX_MESSAGE_BYTES + 1, b' ');
    stream.extend(frame::encode(&[b"next"]).unwrap());
    assert_eq!(decode_in_reads(&stream, 65_536).0[1..], [Frame::Body(b"next".to_vec())]);
}

#[test]
fn the_id_of_an_oversized_request_is_used_only_if_it_is_whole() {
    let body = json!({"id": 12, "method": "m"}).to_string();
    let id = Request::parse(body.as_bytes()).unwrap().id;
    assert_eq!(RequestId::from_preview(br#"{"jsonrpc":"2.0","id":12,"params":{"a":"xx"#), id);
    assert_eq!(RequestId::from_preview(br#"{"jsonrpc":"2.0","id":12"#), None);
}

#[test]
fn a_lost_chunk_or_too_much_text_is_an_error_and_not_a_shorter_message() {
    let piece = |index, last| Chunk { of: CallId(1), index, text: "ab", last };
    let mut assembler = Assembler::default();
    assert_eq!(assembler.push(piece(0, false), 2), Ok(None));
    assert_eq!(assembler.push(piece(2, true), 2), Err(ChunkError::Gap));
    assert_eq!(assembler.push(piece(0, false), MAX_UNFINISHED_BYTES), Ok(None));
    assert_eq!(assembler.push(piece(1, true), 1), Err(ChunkError::Overflow));
}
