//! A request of the caller's own.

operations! {
    Op {
        /// It has no output if the network failed.
        "beginFetch": BeginFetch {
            key: String, url: String, method: String, headers: Vec<(String, String)>,
            body: Option<String>, is_same_site: bool, timeout_ms: u64,
        } => Option<ResponseHead>,
        "readFetch": ReadFetch { key: String } => ResponsePiece,
        "endFetch": EndFetch { key: String } => (),
    }
}

outputs! {
    ResponseHead { status: u16, url: String, is_redirected: bool, headers: Vec<(String, String)> }
    ResponsePiece { base64: String, is_last: bool }
}
