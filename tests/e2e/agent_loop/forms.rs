use super::*;

#[tokio::test]
async fn a_form_is_resolved_first_and_stops_at_its_first_error() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<form onsubmit="event.preventDefault(); this.after('Sent ' + a.value + b.value + c.checked)">
        <input id=a><input id=b><input id=c type=checkbox><input id=locked readonly><button>Send</button></form>"#).await;
    let form = |fields: &[Value]| json!({ "fields": fields, "submit": at("button") });
    let missed =
        agent.refused("fill_form", form(&[put("#a", "1"), put("#absent", "2")]), "not_found").await;
    assert_eq!(
        [0, 1, 2].map(|index| missed["fieldResolution"][index]["ok"] == true),
        [true, false, true]
    );
    assert_eq!(agent.evaluate("a.value").await, "");
    let stopped = agent
        .refused(
            "fill_form",
            form(&[put("#a", "1"), put("#locked", "2"), put("#b", "3")]),
            "read_only",
        )
        .await;
    assert_eq!(stopped["fillFailure"], json!({ "atIndex": 1, "skipped": [2] }));
    let sent =
        agent.act("fill_form", form(&[put("#a", "x"), put("#b", "y"), put("#c", "true")])).await;
    assert_eq!(names(&sent["structure"]["appeared"]), ["Sent xytrue"]);
    assert_eq!([&sent["elements"][1]["value"], &sent["element"]["displayText"]], ["y", "Send"]);
}

#[tokio::test]
async fn nothing_is_submitted_while_a_value_is_altered_or_unchosen() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<form onsubmit="event.preventDefault(); sent.push([...new FormData(this).values()].join())">
          <input id=iban name=a maxlength=8><input id=amount name=b oninput="value = value.replace(/\D/g, '')">
          <input id=due name=c onchange="if (value.includes('-')) value = '20/02/2005'">
          <input id=town role=combobox aria-controls=towns><input type=hidden id=code name=d><div id=towns role=listbox></div>
          <button>Send</button></form>
        <script>
          sent = [];
          town.oninput = () => towns.innerHTML = 'Oslo'.startsWith(town.value) ? '<div role=option>Oslo</div>' : '';
          towns.onmousedown = e => { e.preventDefault(); code.value = 'NO'; towns.innerHTML = '' };
          town.onblur = () => { if (town.value != 'Oslo') town.value = '' };
        </script>"#).await;
    let form = |fields: &[Value]| json!({ "fields": fields, "submit": at("button") });
    for (selector, value) in [
        ("#iban", "DE8937040044"),
        ("#iban", "12345678-"),
        ("#amount", "12.50"),
        ("#due", "2026-05-17"),
        ("#town", "Paris"),
    ] {
        let result = agent
            .refused("fill_form", form(&[put("#iban", "1"), put(selector, value)]), "rejected")
            .await;
        assert_says(&result, selector);
        assert_eq!(result["fillFailure"]["atIndex"], 1, "{result:#}");
    }
    agent.act("fill", put("#iban", "1\n")).await;
    assert_eq!(agent.evaluate("sent").await, json!([]));
    let fields = [put("#town", "Oslo"), put("#amount", "12"), put("#due", "17/05/2026")];
    assert_quiet(&agent.act("fill_form", form(&fields)).await);
    assert_eq!(agent.evaluate("sent").await, json!(["1,12,17/05/2026,NO"]));
}

#[tokio::test]
async fn the_last_field_is_committed_and_keeps_the_focus_in_its_popover() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, &format!("{}<div onfocusout=\"setTimeout(() => this.hidden = !this.matches(':focus-within'))\"><input id=a><input id=b></div>", listening("change"))).await;
    agent.act("fill_form", json!({ "fields": [put("#a", "1"), put("#b", "2")] })).await;
    assert_eq!(
        agent.evaluate("[heard, document.activeElement.id]").await,
        json!([["change:a", "change:b"], "b"])
    );
}

#[tokio::test]
async fn a_text_comes_at_once_only_where_nothing_listens_for_its_keys() {
    let rig = SharedRig::start().await;
    let in_shadow = |mode: &str, html: &str| {
        format!(
            "root = box.attachShadow({{mode: '{mode}'}}); root.innerHTML = '{html}';
            root.firstChild.addEventListener('keydown', hear)"
        )
    };
    for (script, keys) in [
        ("", 0),
        ("other.addEventListener('keydown', hear)", 0),
        ("addEventListener('keyup', hear, true)", 4),
        ("document.onkeypress = hear", 4),
        ("box.setAttribute('oninput', 'hear()')", 4),
        ("field.onfocus = () => field.addEventListener('beforeinput', {handleEvent: hear})", 4),
        ("field.onfocus = () => { heard = 4 }", 4),
        (&in_shadow("open", "<p><slot></slot></p>"), 4),
        (&in_shadow("closed", "<p><slot></slot></p>"), 4),
    ] {
        let page = format!(
            "<div id=box><input id=field value=old onchange='changed = value'></div><input id=other>
            <script>heard = 0; hear = () => {{ heard++ }}; {script}</script>"
        );
        let agent = Agent::on(&rig, &page).await;
        agent.act("fill_form", json!({ "fields": [put("#field", "Anna")] })).await;
        let seen = agent.evaluate("[changed, heard, performance.eventCounts.get('keydown') > 0]");
        assert_eq!(seen.await, json!(["Anna", keys, keys > 0]), "{script}");
    }
}

#[tokio::test]
async fn input_waits_for_a_page_that_gets_a_field_ready_after_its_focus() {
    let rig = SharedRig::start().await;
    let redraw = "{ field.replaceWith(field.cloneNode()); listen() }";
    for on_focus in [
        "setTimeout(listen, 30)",
        "setTimeout(listen, 600)",
        "Promise.resolve().then(() => requestAnimationFrame(() => setTimeout(listen, 100)))",
        "fetch('/echo').then(() => setTimeout(listen, 100))",
        &format!("{{ field.placeholder = 'Where to?'; setTimeout(() => {redraw}, 100) }}"),
    ] {
        let page = format!(
            "<input id=other><label>City <input id=field></label><script>copy = '';
            listen = () => field.addEventListener('keyup', () => copy = field.value);
            field.addEventListener('focus', () => {on_focus}, {{once: true}})</script>"
        );
        let fields = json!({ "fields": [put("#other", "x"), put("#field", "Ulm")] });
        let agent = Agent::on(&rig, &page).await;
        agent.act("fill_form", fields).await;
        assert_eq!(agent.evaluate("copy").await, "Ulm", "{on_focus}");
    }
    let late = "<input onfocus='setTimeout(() => onkeyup = ({key}) => keys += key, 200)'>
        <script>keys = ''</script>";
    let framed = format!("<iframe src={}></iframe>", rig.site.page_on("other.test", late));
    let redrawn = "<label>Code <input onfocus='const twin = document.createElement(`input`);
        this.onfocus = null; this.after(twin); twin.focus(); this.remove()'></label>
        <script>keys = ''; onkeyup = ({key}) => keys += key</script>";
    for page in [late, &framed, redrawn] {
        for (tool, name) in [("fill", "value"), ("type", "text"), ("press", "key")] {
            let agent = Agent::on(&rig, page).await;
            agent.act(tool, json!({ "selector": "input", name: "a" })).await;
            let call = json!({ "selector": "input", "expression": "() => keys" });
            assert_eq!(agent.act("evaluate", call).await["value"], "a", "{tool}: {page}");
        }
    }
}
