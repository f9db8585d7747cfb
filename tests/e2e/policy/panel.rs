//! The real side panel, beside the user's tab.

use super::{Popup, set_policy};
use crate::prelude::*;

const AXE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/lint/node_modules/axe-core/axe.min.js");

/// Counts the frames of all screencasts in the worker.
const COUNT_FRAMES: &str = "globalThis.frames = 0; chrome.debugger.onEvent.addListener(\
    (_, method) => frames += method == 'Page.screencastFrame')";

/// Fails to end unless the tab paints.
const ANIMATE: &str = "(async () => { for (let at = 0; at < 30; at++) { \
    document.body.style.paddingTop = at + 'px'; await new Promise(requestAnimationFrame) } })()";

impl<'a> Popup<'a> {
    pub(super) async fn open_panel(rig: &'a Rig) -> Self {
        rig.display.run("xdotool", &["key", "alt+shift+k"]).await.ok();
        let panel = Self { rig, session: rig.attach_to("/panel.html").await };
        panel.shows("Connected").await;
        panel
    }

    async fn until(&self, script: &str) {
        until(script, async || self.evaluate(script).await == true).await;
    }

    /// Sends the mouse to a place in an element, in shares of its size.
    async fn mouse(&self, kinds: &[&str], selector: &str, [across, down]: [f64; 2]) {
        let script =
            format!("document.querySelector({}).getBoundingClientRect().toJSON()", json!(selector));
        let area = self.evaluate(&script).await;
        let at = |start: &str, size: &str, share| {
            area[start].as_f64().unwrap() + area[size].as_f64().unwrap() * share
        };
        let (x, y) = (at("x", "width", across), at("y", "height", down));
        for kind in kinds {
            let button = if *kind == "mouseMoved" { "none" } else { "left" };
            let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1 });
            self.rig.cdp(Some(&self.session), "Input.dispatchMouseEvent", event).await;
        }
    }

    async fn keys(&self, keys: &[&str]) {
        self.rig.display.run("xdotool", &[&["key"], keys].concat()).await.ok();
    }

    async fn shows_colour(&self, channel: usize) {
        self.until(&format!(
            "(image => {{ const context = new OffscreenCanvas(1, 1).getContext('2d'); \
               if (image?.naturalWidth) context.drawImage(image, -5, 5 - image.naturalHeight); \
               const pixel = [...context.getImageData(0, 0, 1, 1).data].slice(0, 3); \
               return pixel.every((value, at) => value > 128 == (at == {channel})) \
             }})(document.querySelector('.frame img'))"
        ))
        .await;
    }

    pub(super) async fn assert_accessible(&self) {
        self.evaluate(&format!("{}; 0", std::fs::read_to_string(AXE).unwrap())).await;
        self.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
            .await;
        for (scheme, is_dark) in [("dark", true), ("light", false)] {
            let media =
                json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
            self.rig.cdp(Some(&self.session), "Emulation.setEmulatedMedia", media).await;
            let darkness = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128";
            assert_eq!(self.evaluate(darkness).await, is_dark);
            let faults = "axe.run({ preload: false }).then(({ violations }) => \
                violations.map(({ id, nodes }) => [id, nodes.map(node => node.html)]))";
            assert_eq!(self.evaluate(faults).await, json!([]), "{scheme}");
        }
    }
}

const CLICK: [&str; 3] = ["mouseMoved", "mousePressed", "mouseReleased"];

#[tokio::test]
async fn the_user_watches_a_session_points_at_an_element_and_takes_over() {
    let rig = Rig::start().await;
    let listen = "<script>heard = 0; for (const type of ['pointermove', 'pointerdown', 'click', 'keydown']) \
        addEventListener(type, () => heard++, true)</script>";
    let pay = "<button style='position: fixed; inset: 0' onclick='this.textContent = `Paid`'><b>Pay</b></button>";
    let frame = rig.site.page_on("frame.test", pay);
    let page = format!(
        "<title>Shop</title><style>body {{ background: red }}</style>{listen}\
         <label>Email: <input id=email></label><input id=word type=password aria-label=Password>\
         <button id=markup>&lt;i>Go&lt;/i></button><button id=echo></button>\
         <a href=#help style='position: fixed; left: 52%; top: 45%; width: 8%; height: 10%'>Help</a>\
         <iframe src='{frame}' style='position: fixed; left: 70%; top: 70%; width: 20%; height: 20%'></iframe>\
         <script>word.oninput = () => echo.textContent = 'Use ' + word.value</script>"
    );
    let agent = Agent::on(&rig, &page).await;
    let tab = Browser::from(agent.client.clone()).tab(tab_ids(&agent.client).await[0]);
    agent.act("fill", json!({ "selector": "#email", "value": "ada@example.com" })).await;
    agent.act("fill", json!({ "selector": "#word", "value": "hunter2-long" })).await;
    for selector in ["#markup", "#echo"] {
        agent.act("click", json!({ "selector": selector })).await;
    }
    agent.refused("click", json!({ "selector": "#absent" }), "not_found").await;

    let panel = Popup::open_panel(&rig).await;
    for words in ["Opened main.test", "Filled Email", "Filled Password", "Clicked <i>Go</i>"] {
        panel.shows(words).await;
    }
    panel.shows("Clicked Use [password]").await;
    panel.shows("Could not click an element").await;
    assert_eq!(panel.evaluate("/hunter2|ada@|<i>/.test(document.body.innerHTML)").await, false);
    panel.shows_colour(0).await;

    // A client's own screencast gets its own frames, and the panel shares them.
    let mut events = agent.client.notifications();
    tab.cdp("Page.startScreencast", json!({ "format": "png" })).await.unwrap();
    let first = next_event(&mut events, "Page.screencastFrame").await.params;
    assert!(first["data"].as_str().unwrap().starts_with("iVBOR"));
    tab.cdp("Page.screencastFrameAck", json!({ "sessionId": first["sessionId"] })).await.unwrap();
    agent.evaluate("document.body.style.background = 'lime'").await;
    panel.shows_colour(1).await;
    tab.cdp("Page.stopScreencast", json!({})).await.unwrap();
    agent.evaluate("document.body.style.background = 'blue'; heard = 0").await;
    panel.shows_colour(2).await;

    panel.mouse(&CLICK, ".frame", [0.8, 0.8]).await;
    panel.shows("You point at “Pay”").await;
    panel.assert_accessible().await;
    assert_eq!(panel.evaluate("document.querySelector('button.frame').textContent").await, "");
    panel.mouse(&CLICK, "#note", [0.5; 2]).await;
    rig.cdp(Some(&panel.session), "Input.insertText", json!({ "text": "This one" })).await;
    panel.press("", "Send").await;
    panel.shows("Your note on “Pay” waits").await;
    let result = agent.call("evaluate", json!({ "expression": "heard" })).await;
    let note = &result["userNotes"][0];
    assert_eq!((&result["value"], &note["note"]), (&json!(0), &json!("This one")), "{result}");
    let heard = next(&mut events, |event| match event {
        Notification::UserNote(note) => Some(note),
        _ => None,
    });
    assert_eq!(json!(heard.await), *note);
    panel.shows("Got your note on “Pay”").await;
    assert!(!agent.text().await.contains("Paid"));
    assert!(agent.click(note["ref"].as_str().unwrap()).await["userNotes"].is_null());
    assert!(agent.text().await.contains("Paid"));

    panel.press("", "Point at an element").await;
    panel.keys(&["Right", "Return"]).await;
    panel.until("document.activeElement.id == 'note'").await;
    panel.keys(&["o", "k", "Return"]).await;
    panel.shows("Your note on “Help” waits").await;
    let told = rig.home.tabwire(&["find", "Email", "--session-id", "agent"]).await.stdout;
    assert!(
        told.contains("the user points at link \"Help\" [ref=") && told.contains("says: ok"),
        "{told}"
    );
    panel.mouse(&CLICK, ".frame", [0.8, 0.8]).await;
    panel.shows("You point at “Paid”").await;
    panel.mouse(&CLICK, "#note", [0.5; 2]).await;
    rig.cdp(Some(&panel.session), "Input.insertText", json!({ "text": "Not again" })).await;
    let sending = async {
        panel.press("", "Send").await;
        panel.shows("Your note on “Paid” waits").await;
    };
    let read = crate::agent::first_call_to_a_model(agent.client.clone(), sending).await;
    assert!(
        read.contains("the user points at button \"Paid\"") && read.contains("says: Not again"),
        "{read}"
    );
    rig.assert_user_was_left_alone().await;

    panel.press("", "Take over").await;
    until("the tab is in front", async || rig.active_tab().await == tab.id()).await;
    assert_fails(agent.request("snapshot", json!({})).await, ErrorKind::Paused, "paused");
    panel.shows("Not live while paused").await;
    panel.press("", "Hand back").await;
    until("it goes on", async || tab.title().await.is_ok()).await;
    rig.user(&format!("chrome.tabs.update({}, {{ active: true }})", rig.users_tab)).await;
    panel.until("!!document.querySelector('.point')").await;

    let has_preview =
        "chrome.storage.session.get('state').then(({ state }) => state.includes('has_preview'))";
    until("it has a preview", async || rig.worker(has_preview).await == true).await;
    panel.evaluate("void setTimeout(close)").await;
    until("it has none", async || rig.worker(has_preview).await == false).await;
    agent.evaluate(ANIMATE).await;
    rig.worker(COUNT_FRAMES).await;
    agent.evaluate(ANIMATE).await;
    assert_eq!(rig.worker("frames").await, 0);
}

#[tokio::test]
async fn a_question_never_takes_the_place_of_another() {
    let rig = Rig::start().await;
    set_policy(&rig, "confirm = ['history']");
    // A browser with no side panel gets a window.
    let popup = Popup::open(&rig).await;
    popup.evaluate("delete chrome.sidePanel; document.getElementById('open-panel').click()").await;
    let panel = Popup { rig: &rig, session: rig.attach_to("/panel.html").await };
    assert_eq!(
        rig.user("chrome.tabs.query({ windowType: 'popup' }).then(tabs => tabs.length)").await,
        1
    );

    let client = rig.client("s").await;
    for word in ["first", "second", "third"] {
        let asking = client.request("getUserHistory", json!({ "query": word, "timeoutMs": 1 }));
        assert_fails(asking.await, ErrorKind::Unanswered, "history");
        panel.shows(word).await;
    }
    let no = |place| format!("#questions > :nth-child({place}) button:last-child");
    let top_of_second = "[...document.querySelectorAll('.question')].find(it => it.innerText.includes('second')).offsetTop";
    let top = panel.evaluate(top_of_second).await;
    panel.evaluate(&format!("(kept = document.querySelector('{}')).focus()", no(3))).await;
    panel.mouse(&["mouseMoved"], &no(1), [0.5; 2]).await;
    panel.press("first", "No").await;
    panel.shows("no longer waits").await;
    assert_eq!(panel.evaluate(top_of_second).await, top);
    panel.mouse(&["mouseMoved"], "#headline", [0.5; 2]).await;
    panel.until("!document.querySelector('.gap')").await;
    assert_eq!(panel.evaluate("document.activeElement == kept").await, true);
    panel.assert_accessible().await;

    panel.press("third", "No").await;
    panel.until("document.activeElement.id == 'questions'").await;
    panel.shows("second").await;
}

#[tokio::test]
async fn the_user_sets_levels_answers_writes_and_takes_each_yes_back() {
    let rig = Rig::start().await;
    let form = "<title>Mail</title><form onsubmit='event.preventDefault(); \
        fetch(`/send`, { method: `POST`, body: new FormData(this) })'>\
        <input name=subject value='<i>Hi</i>'><input type=file name=letter hidden><button>Send</button></form>\
        <script>const files = new DataTransfer(); files.items.add(new File(['x'], 'letter.txt')); \
        document.forms[0].letter.files = files.files; document.cookie = 'login=1'</script>";
    let url = rig.site.page(form);
    let agent = Agent::new(&rig, "agent").await;
    let panel = Popup::open_panel(&rig).await;
    panel.shows("Changes").await;
    let policy = async || rig.home.tabwire(&["policy", "--json"]).await.json();
    panel.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)").await;
    panel.evaluate("document.querySelector('#changes select').focus()").await;
    panel.keys(&["Up"]).await;
    until("all sites are at ask", async || policy().await["writes"] == "ask").await;

    agent.goto(&url).await;
    let answering = async {
        for words in ["click \"Send\"", "POST http://main.test", "<i>Hi</i>", "letter.txt"] {
            panel.shows(words).await;
        }
        panel.assert_accessible().await;
        panel.press("/send", "Always for this endpoint").await;
    };
    let (sent, ()) = tokio::join!(agent.act("click", json!({ "selector": "button" })), answering);
    assert_eq!(sent["writes"][0]["verdict"], "sent", "{sent:#}");
    panel.press("/send", "Remove").await;
    until("it is revoked", async || policy().await["endpoints"].is_null()).await;

    agent
        .goto(
            &rig.site
                .page("<script>setInterval(() => navigator.sendBeacon('/beat'), 300)</script>"),
        )
        .await;
    panel.shows("Stopped in the background").await;
    panel.evaluate("document.getElementById('stopped').open = true").await;
    panel.until("/×([2-9]|\\d\\d)/.test(document.getElementById('stopped').innerText)").await;
    panel.assert_accessible().await;
    panel.evaluate("document.querySelector('#stopped button').click()").await;
    panel.until("!document.getElementById('stopped')").await;
    assert!(policy().await["endpoints"][0].as_str().unwrap().ends_with("/beat"));

    panel.evaluate("document.getElementById('level-site').value = 'bank.test'").await;
    panel.press("", "Read only").await;
    until("it is saved", async || policy().await["site_writes"]["bank.test"] == "deny").await;
    panel.press("bank.test", "Remove").await;
    until("it is removed", async || policy().await["site_writes"].is_null()).await;

    rig.user_opens("<script>document.cookie = 'login=1'</script>").await;
    let model = Agent::new(&rig, "model").await;
    model.client.restrict_to_model().await.unwrap();
    let choosing = async {
        panel.until("document.querySelector('.levels :checked')?.value == 'ask'").await;
        panel.assert_accessible().await;
        panel.evaluate("document.querySelector('.levels :checked').focus()").await;
        panel.keys(&["Left"]).await;
        panel.until("document.activeElement.matches('[value=deny]:checked')").await;
        panel.press("user.test", "Allow for this session").await;
    };
    let users_page = rig.site.page_on("user.test", form);
    tokio::join!(model.goto(&users_page), choosing);
    model.refused("click", json!({ "selector": "button" }), "blocked").await;
    panel.press("for model (read only)", "Remove").await;
    until("the site is closed to it", async || model.request("snapshot", json!({})).await.is_err())
        .await;
}

#[tokio::test]
async fn the_user_runs_a_routine_from_its_form_and_records_another() {
    let rig = Rig::start().await;
    let desk = crate::routines::Desk::with_routine(&rig.home).await;
    set_policy(&rig, "writes = 'ask'");
    let panel = Popup::open_panel(&rig).await;
    panel.evaluate("document.querySelector('#routines > summary').click()").await;
    panel.until("!!document.querySelector('#routine-order input')").await;
    panel.assert_accessible().await;
    let submit = async |form: &str, value: &str| {
        let form = format!("document.querySelector('[data-routine=\"{form}\"]')");
        panel
            .evaluate(&format!("{form}.elements[0].value = '{value}'; {form}.requestSubmit()"))
            .await;
    };
    submit("order", "Bell").await;
    panel.press("Bell", "Allow once").await;
    panel.shows("Ordered Bell").await;
    assert_eq!(desk.take_orders(), ["Bell  false"]);

    let notes = rig.user_opens("<title>Notes</title><input aria-label=Note style='position: fixed; inset: 0; width: 100%; height: 100%'>").await;
    rig.user(&format!("chrome.tabs.update({notes}, {{ active: true }})")).await;
    submit("", "note").await;
    panel.shows("Recording note").await;
    let holds = async |check: &str| {
        let script = format!(
            "chrome.tabs.query({{ active: true }}).then(([tab]) => inPage(tab.id, () => {check})).catch(() => false)"
        );
        rig.user(&script).await == true
    };
    until("the page is marked", async || {
        holds("!!document.querySelector('[data-tabwire-marks]')").await
    })
    .await;
    until("the field has the focus", async || {
        rig.display.click(300.0, 500.0).await;
        holds("document.hasFocus() && document.activeElement.localName == 'input'").await
    })
    .await;
    rig.display.type_text("Hello").await;
    until("it is typed", async || holds("document.activeElement.value == 'Hello'").await).await;
    panel.press("Recording note", "Stop").await;
    panel.until("!!document.querySelector('#routine-note [name=note]')").await;
}
