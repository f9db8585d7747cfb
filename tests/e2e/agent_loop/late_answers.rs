use super::*;

/// A page with a button for each script, by its id. `show` adds a text to the page.
async fn page_with(rig: &Rig, start: &str, buttons: &[(&str, &str)]) -> Agent {
    let LiveServer { http, socket } = LiveServer::beside(&rig.site).await;
    let button = |(id, script): &(&str, &str)| {
        format!(
            "<button id={id}>{id}</button><script>document.getElementById('{id}').onclick = async () => {{ {script} }}</script>"
        )
    };
    let buttons: String = buttons.iter().map(button).collect();
    Agent::on(rig, &format!(r#"{buttons}<p id=out></p><p id=sign></p><script>
        const [http, ws] = ['{http}', '{socket}'], post = {{ method: 'POST' }};
        const show = text => out.append(text.replaceAll(/data:|: still here/g, '').trim() && text.replaceAll('data:', ''));
        const decode = bytes => new TextDecoder().decode(bytes);
        const drain = async ({{ body }}) => {{ for (let reader = body.getReader(), part; !(part = await reader.read()).done;) show(decode(part.value)) }};
        {start}</script>"#)).await
}

#[track_caller]
fn assert_shows(result: &Value, text: &str) {
    assert!(result["snapshotDelta"]["tree"].to_string().contains(text), "{result:#}");
}

fn quiet() -> Value {
    json!({ "quiet": true })
}

#[tokio::test]
async fn a_streamed_body_is_awaited_however_it_is_read() {
    let rig = SharedRig::start().await;
    let buttons = [
        ("reader", "drain(await fetch(words('reader')))"),
        (
            "loop",
            "for await (const part of (await fetch(words('loop'), post)).body) show(decode(part))",
        ),
        (
            "pipe",
            "(await fetch(words('pipe'))).body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: show }))",
        ),
        ("branch", "drain({ body: (await fetch(words('branch'))).clone().body.tee()[1] })"),
        (
            "xhr",
            "const r = new XMLHttpRequest(); r.onprogress = () => out.textContent = r.responseText; r.open('GET', words('xhr')); r.send()",
        ),
        (
            "source",
            "const s = new EventSource(words('source')); s.onmessage = e => show(e.data); s.onerror = () => s.close()",
        ),
    ];
    let words = "const words = name => `${http}/stream/0=First,400=second,400=${name}End`";
    let agent = page_with(&rig, words, &buttons).await;
    for (id, _) in buttons {
        let result = agent.act("click", at(&format!("#{id}"))).await;
        assert_shows(&result, &format!("{id}End"));
        assert_quiet(&result);
    }
}

#[tokio::test]
async fn what_outlasts_an_action_is_flagged_and_a_quiet_wait_has_the_rest() {
    let rig = SharedRig::start().await;
    let buttons = [
        ("ask", "drain(await fetch(http + '/stream/0=First,4000=second,900=Last', post))"),
        ("churn", "setInterval(() => out.textContent = Math.random(), 50)"),
    ];
    let polling = "setInterval(() => fetch(http + '/status/250/200'), 200); fetch(http + '/events').then(drain)";
    let agent = page_with(&rig, polling, &buttons).await;
    assert_warns(&agent.call("click", at("#ask")).await, "still waiting for the rest of an answer");
    let early =
        agent.refused("wait_for", json!({ "quiet": true, "timeoutMs": 100 }), "timeout").await;
    assert!(early["error"].to_string().contains("stream"), "{early:#}");
    let rest = agent.act("wait_for", quiet()).await;
    assert_shows(&rest, "Last");
    assert_quiet(&rest);
    let same = "setInterval(() => { ask.dataset.edited = 'no'; ask.firstChild.data += '' }, 100)";
    agent.evaluate(same).await;
    assert!(agent.act("wait_for", quiet()).await["snapshotDelta"].is_null());
    agent.act("click", at("#churn")).await;
    let restless = agent.refused("wait_for", quiet(), "timeout").await;
    assert!(restless["error"].to_string().contains("still changing"), "{restless:#}");
}

#[tokio::test]
async fn an_answer_on_a_stream_that_was_open_before_is_awaited() {
    let rig = SharedRig::start().await;
    let buttons = [
        ("plain", "fetch(http + '/publish/200/600=Begun,300=Plain', post)"),
        ("accepted", "await fetch(http + '/publish/202/2000=Accepted', post); show('Sent')"),
        ("other", "show('Other')"),
    ];
    for start in [
        "fetch(http + '/events').then(drain)",
        "new EventSource(http + '/events').onmessage = e => show(e.data)",
    ] {
        let agent = page_with(&rig, start, &buttons).await;
        for (id, text) in [("#other", "Other"), ("#plain", "Plain"), ("#accepted", "Accepted")] {
            let result = agent.act("click", at(id)).await;
            assert_shows(&result, text);
            assert_quiet(&result);
        }
    }
}

#[tokio::test]
async fn a_sockets_answer_is_told_from_heartbeats_and_telemetry() {
    let rig = SharedRig::start().await;
    let start = "const socket = new WebSocket(ws), stats = new WebSocket(ws);
        socket.onmessage = ({ data }) => data == 'Busy' ? sign.textContent = data : /pong|tick|receipt/.test(data) || (sign.textContent = '', show(data));
        socket.onopen = () => setInterval(() => socket.send('0=pong,50=tick ' + Date.now()), 200);
        stats.onopen = () => { stats.send('hello'); stats.send('screen size') }";
    let buttons = [
        ("save", "socket.send('1200=Save failed'); show('Saved')"),
        ("receipt", "socket.send('0=receipt,1000=Stored')"),
        ("run", "socket.send('0=Busy,3500=Output')"),
        ("lost", "socket.send('never')"),
        (
            "other",
            "stats.send('clicked'); fetch(http + '/status/9000/200', { ...post, mode: 'no-cors' }); show('Other')",
        ),
    ];
    let agent = page_with(&rig, start, &buttons).await;
    agent.act("wait_for", quiet()).await;
    for (id, text) in
        [("#other", "Other"), ("#save", "Save failed"), ("#receipt", "Stored"), ("#run", "Output")]
    {
        let result = agent.act("click", at(id)).await;
        assert_shows(&result, text);
        assert_quiet(&result);
    }
    assert_warns(&agent.call("click", at("#lost")).await, "an answer on a WebSocket");
}

#[tokio::test]
async fn a_write_that_fails_late_is_told_once_by_whichever_result_comes_next() {
    let rig = SharedRig::start().await;
    let save =
        "await fetch(http + '/status/3500/500', post); document.title = Number(document.title) + 1";
    let agent = page_with(&rig, "", &[("save", save)]).await;
    let next =
        [("wait_for", at("#save")), ("snapshot", json!({})), ("find", json!({ "query": "save" }))];
    for (round, (tool, arguments)) in next.into_iter().enumerate() {
        assert_warns(&agent.call("click", at("#save")).await, "still waiting for a request");
        let has_failed = format!("document.title == {}", round + 1);
        until("it has failed", async || agent.evaluate(&has_failed).await == true).await;
        for is_told in [true, false] {
            let result = agent.call(tool, arguments.clone()).await;
            assert_eq!(result.to_string().contains("HTTP 500"), is_told, "{result:#}");
        }
    }
}

#[tokio::test]
async fn only_a_passing_message_that_matters_is_a_warning() {
    let rig = SharedRig::start().await;
    let pause = "const pause = ms => new Promise(done => setTimeout(done, ms))";
    let buttons = [
        (
            "tick",
            "for (let n = 1; n < 8; n++) { out.innerHTML = `<span>step ${n} of 8</span>`; await pause(50 + n) } out.textContent = 'Done'",
        ),
        (
            "spin",
            "sign.textContent = 'Uploading the file…'; await pause(300); sign.textContent = ''",
        ),
        (
            "flash",
            "sign.textContent = 'The card was declined'; await pause(600); sign.textContent = ''",
        ),
    ];
    let agent = page_with(&rig, pause, &buttons).await;
    assert_quiet(&agent.act("click", at("#tick")).await);
    assert_quiet(&agent.act("click", at("#spin")).await);
    assert_warns(&agent.act("click", at("#flash")).await, "The card was declined");
}

#[tokio::test]
async fn the_wrappers_leave_a_pages_objects_as_they_were() {
    let rig = SharedRig::start().await;
    let agent = page_with(&rig, "", &[]).await;
    let checks = "const stream = ReadableStream.prototype, url = http + '/stream/0=a';
        class Mine extends WebSocket {}
        const [mine, response] = [new Mine(ws), await fetch(url)];
        const unhandled = new Promise(done => onunhandledrejection = () => done(true));
        document.body.append(Object.assign(document.createElement('script'), { text: 'fetch(`http://nowhere.invalid`)' }));
        [stream.values === stream[Symbol.asyncIterator], mine instanceof Mine, mine instanceof WebSocket,
         WebSocket.prototype.constructor === WebSocket, WebSocket.OPEN === 1, response.body === response.body,
         new MessageEvent('x', { data: mine }).data === mine, `${print}`.includes('[native code]'),
         await unhandled, (window.URL = window.Promise = window.Response = undefined, (await fetch(url)).ok)]";
    assert_eq!(agent.evaluate(checks).await, json!(vec![true; 10]));
}

#[tokio::test]
async fn a_wait_sees_field_values_and_takes_no_silence_for_gone() {
    let rig = SharedRig::start().await;
    let frame = rig.site.page_on("b.test", "<p class=spinner>Loading</p><script>onmessage = () => { for (const end = Date.now() + 5000; Date.now() < end;); }</script>");
    let agent = Agent::on(&rig, &format!("<textarea id=out disabled></textarea><input id=query><input type=password value=hunter>
        <iframe src={frame}></iframe><script>out.value = 'Claim 4711 filed'</script>")).await;
    agent.act("wait_for", json!({ "text": "claim 4711" })).await;
    agent.act("fill", json!({ "selector": "#query", "value": "Ada" })).await;
    for text in ["hunter", "Ada"] {
        agent.refused("wait_for", json!({ "text": text }), "timeout").await;
    }
    agent.act("wait_for", at(".spinner")).await;
    agent.evaluate("frames[0].postMessage(1, '*')").await;
    for mut wanted in [at(".spinner"), json!({ "text": "Loading" })] {
        wanted["state"] = json!("hidden");
        assert_eq!(
            agent
                .call("wait_for", {
                    wanted["timeoutMs"] = json!(500);
                    wanted
                })
                .await["ok"],
            false
        );
    }
}
