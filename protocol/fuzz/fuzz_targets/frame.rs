//! A stream gives the same frames however it is cut into reads.
#![no_main]

use tabwire_protocol::frame::{self, Decoder, Frame};

fn bodies(stream: &[u8], read_size: usize) -> Vec<Option<Vec<u8>>> {
    let (mut bodies, mut decoder) = (Vec::new(), Decoder::default());
    for mut read in stream.chunks(read_size) {
        while let Some(frame) = decoder.decode(&mut read) {
            bodies.push(if let Frame::Body(body) = frame { Some(body) } else { None });
        }
    }
    bodies
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (read_size, stream) = input;
    let whole = bodies(stream, usize::MAX);
    assert_eq!(bodies(stream, usize::from(read_size) + 1), whole);
    let leading = whole.iter().map_while(Option::as_ref);
    let encoded: Vec<u8> = leading.flat_map(|body| frame::encode(&[body]).unwrap()).collect();
    assert!(stream.starts_with(&encoded));
});
