use super::*;

#[tokio::test]
async fn a_result_holds_what_the_action_started() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<button id=save>Save</button><button id=dead>Dead</button><button id=toast>Toast</button><button id=noisy>Noisy</button>
        <p id=old>Unsaved</p><p id=shut hidden>Revealed</p><div id=fade style="opacity:0;transition:opacity .3s .1s">Faded in</div><ul id=list></ul>
        <script>
          const pause = ms => new Promise(done => setTimeout(done, ms));
          save.onclick = async () => {
            await pause(300);
            await (await fetch('/after/400?token=secret', { method: 'POST' })).text();
            await new Promise(done => Object.assign(request = new XMLHttpRequest(), { onload: done }).open('GET', '/404') || request.send());
            console.warn('careful'); console.error('not saved\nsecond line', 404);
            old.remove(); shut.hidden = false; fade.style.opacity = 1; save.ariaPressed = true;
            list.innerHTML = '<li>New row <button>Undo</button>';
            throw new TypeError('uncaught');
          };
          toast.onclick = () => { const note = document.body.appendChild(document.createElement('p')); note.textContent = 'Copied'; setTimeout(() => note.remove(), 800) };
          noisy.onclick = () => { for (let n = 0; n < 600; n++) { console.error(n); list.insertAdjacentHTML('beforeend', `<li>Item ${n}`) } };
        </script>"#).await;
    let old = agent.reference("text", "Unsaved").await;
    let result = agent.act("click", at("#save")).await;
    let structure = &result["structure"];
    assert_eq!(
        names(&structure["appeared"]),
        ["Revealed", "Faded in", "New row", "Undo"],
        "{result:#}"
    );
    assert_eq!(structure["removed"], json!([{ "role": "text", "name": "Unsaved", "ref": old }]));
    assert_eq!(names(&structure["changed"]), ["Save"]);
    let delta = Line::all(result["snapshotDelta"]["tree"].as_str().unwrap());
    assert!(delta.iter().any(|line| line.name == "Undo" && line.is_actionable()), "{delta:?}");
    assert_eq!(
        (&result["console"]["errors"][1], &result["console"]["warnings"]),
        (&json!("not saved"), &json!(1))
    );
    assert_eq!(result["pageErrors"], json!(["TypeError: uncaught"]));
    let network = &result["network"];
    assert_eq!(
        network["summary"],
        json!({ "total": 2, "failed": 1, "byType": { "fetch": 1, "xhr": 1 } })
    );
    assert!(
        network["mutations"][0]["urlPattern"].as_str().unwrap().ends_with("/after/:id")
            && network["requests"][1]["status"] == 404,
        "{network:#}"
    );

    let dead = agent.act("click", at("#dead")).await;
    assert_eq!(
        dead["structure"],
        json!({ "appeared": [], "removed": [], "changed": [], "newTabs": [] })
    );
    assert!(
        dead["snapshotDelta"].is_null()
            && dead["console"]["errors"] == json!([])
            && dead["navigation"]["kind"].is_null()
    );
    assert_warns(&agent.act("click", at("#toast")).await, "Copied");

    let noisy = agent.act("click", json!({ "selector": "#noisy", "maxResultTokens": 50 })).await;
    assert!(
        noisy["snapshotDelta"]["truncated"] == true
            && noisy["snapshotDelta"]["tree"].as_str().unwrap().len() <= 200,
        "{noisy:#}"
    );
    assert_eq!([&noisy["structure"]["omitted"], &noisy["console"]["dropped"]], [560, 580]);
    let log = agent.call("console_read", json!({ "limit": 2 })).await;
    assert_eq!([&log[0]["type"], &log[2]["text"]], ["dropped", "599"]);
    assert_eq!(
        agent.call("network_read", json!({ "limit": 1 })).await["requests"][0]["failed"],
        true
    );
}

/// Each action here may take `PATIENCE`, and warns if it stops waiting for anything.
#[tokio::test]
async fn work_that_never_ends_is_not_waited_for() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<style>@keyframes spin { to { transform: rotate(1turn) } }</style>
        <button id=quiet onclick="this.after('Done')">Quiet</button><button id=start>Start</button><button id=hang onclick="fetch('/after/600000')">Hang</button>
        <i id=clock></i><script>
          var churn = () => {
            clock.style = 'display:inline-block;animation:spin 1s infinite';
            setInterval(() => fetch('/after/50'), 100);
            (async () => { for (;;) { await fetch('/after/300'); await new Promise(done => setTimeout(done, 20)) } })();
            (function again() { setTimeout(again, 200) })();
            (function draw(time) { clock.textContent = time; requestAnimationFrame(draw) })();
            setTimeout(() => {}, 600000);
          };
          start.onclick = churn;
        </script>"#).await;
    let unfinished = |result: &Value| result["warnings"].to_string().contains("still waiting");
    assert!(!unfinished(&agent.act("click", at("#start")).await));
    agent.evaluate("void fetch('/after/600000')").await;
    let result = agent.act("click", at("#quiet")).await;
    assert!(
        !unfinished(&result) && names(&result["structure"]["appeared"]).contains(&"Done"),
        "{result:#}"
    );
    assert!(unfinished(&agent.call("click", at("#hang")).await));
}

#[tokio::test]
async fn dialogs_are_reported_and_only_alerts_are_answered_unasked() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<button id=tell onclick="alert('Hello'); this.after('Told')">Tell</button>
        <button id=ask onclick="this.after('Answer ' + prompt('Name?', 'Ann'))">Ask</button>
        <input id=nag onkeydown="if (event.key == 'b') alert('Key')"><input id=stop oninput="confirm('Sure?')">"#).await;
    let told = agent.act("click", at("#tell")).await;
    assert_eq!(
        told["dialogs"],
        json!([{ "kind": "alert", "message": "Hello", "handledAs": "accepted" }])
    );
    assert_eq!(names(&told["structure"]["appeared"]), ["Told"]);

    let asked = agent.act("click", at("#ask")).await;
    assert_eq!(
        asked["dialogs"],
        json!([{ "kind": "prompt", "message": "Name?", "defaultValue": "Ann", "handledAs": "raised" }])
    );
    agent.refused("click", at("#tell"), "dialog_open").await;
    assert_fails(
        agent.request("snapshot", json!({})).await,
        ErrorKind::DialogOpen,
        "handle_dialog",
    );
    let answered = agent.act("handle_dialog", json!({ "accept": true, "text": "Bo" })).await;
    assert_eq!(
        (names(&answered["structure"]["appeared"]), &answered["dialogs"][0]["handledAs"]),
        (vec!["Answer Bo"], &json!("accepted"))
    );
    agent.refused("handle_dialog", json!({ "accept": true }), "no_dialog").await;

    agent.refused("fill", json!({ "selector": "#stop", "value": "abc" }), "dialog_open").await;
    agent.act("handle_dialog", json!({ "accept": false })).await;
    let nagged = agent.act("fill", json!({ "selector": "#nag", "value": "acd" })).await;
    assert_eq!(nagged["element"]["value"], "acd");
    for (policy, shown) in [
        (json!({ "mode": "dismiss" }), "Answer null"),
        (json!({ "mode": "accept-prompt-with", "text": "Cy" }), "Answer Cy"),
    ] {
        agent.act("set_dialog_policy", policy).await;
        let result = agent.act("click", at("#ask")).await;
        assert!(names(&result["structure"]["appeared"])[0].starts_with(shown), "{result:#}");
    }
    agent.client.finalize_tabs(&[]).await.unwrap();
    agent.goto(&rig.site.page("<button onclick=confirm()>Next task</button>")).await;
    assert_eq!(agent.act("click", at("button")).await["dialogs"][0]["handledAs"], "raised");
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn requests_to_the_browser_are_reported() {
    let rig = Rig::start_private().await;
    let download = rig.site.download("report.csv", "a,b");
    let agent = Agent::new(&rig, "agent").await;
    // Only a secure context has these APIs.
    agent.goto(&rig.site.page_on("localhost", &format!(r#"<a id=file href={download}>File</a><a id=blank target=_blank href={download}>Blank</a>
        <button id=ask onclick="navigator.geolocation.getCurrentPosition(() => {{}}); new Notification('Ping', {{ body: 'Pong' }})">Ask</button>
        <button id=pick onclick="showSaveFilePicker({{ suggestedName: 'a.txt' }}).catch(() => {{}})">Pick</button>"#))).await;
    let asked = agent.act("click", at("#ask")).await;
    assert_eq!(
        [
            &asked["permissionRequests"][0]["permission"],
            &asked["permissionRequests"][0]["handledAs"]
        ],
        // A headless browser has nobody to ask.
        ["geolocation", if rig.with_extension().is_some() { "asked-human" } else { "denied" }]
    );
    assert_eq!(
        [&asked["notifications"][0]["body"], &asked["notifications"][0]["handledAs"]],
        ["Pong", "denied"]
    );
    let picked = agent.act("click", at("#pick")).await;
    assert_eq!(
        picked["fsPickerRequests"],
        json!([{ "api": "showSaveFilePicker", "suggestedName": "a.txt", "handledAs": "denied" }])
    );
    for result in [
        agent.act("click", at("#file")).await,
        agent.act("click", at("#blank")).await,
        agent.goto(&download).await,
    ] {
        assert!(
            result["navigation"]["changed"] == false && result["downloads"][0]["id"].is_string(),
            "{result:#}"
        );
        let saved = agent
            .client
            .request("downloadPath", json!({ "downloadId": result["downloads"][0]["id"] }))
            .await
            .unwrap();
        assert_eq!(std::fs::read_to_string(saved["path"].as_str().unwrap()).unwrap(), "a,b");
    }
}
