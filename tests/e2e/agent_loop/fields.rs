use super::*;

#[tokio::test]
async fn text_goes_in_as_keys_in_any_script_and_is_read_back() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<input id=plain value=old><input id=keys onkeydown="typed += event.key">
        <textarea id=chat onkeydown="if (event.key == 'Enter') document.title = 'sent'"></textarea>
        <div id=rich contenteditable><p>Old <b>text</b></p><p>More</p></div>
        <iframe id=frame srcdoc="<body contenteditable aria-label=Framed>x"></iframe>
        <input id=phone><input id=late><input id=short maxlength=4><input id=amount type=number value=7>
        <div><input id=code maxlength=1><input maxlength=1><input maxlength=1></div>
        <span style="position:relative"><input id=float><span style="position:absolute;inset:0">Floating label</span></span>
        <script>
          typed = '';
          const mask = digits => digits.replace(/\D/g, '').replace(/^(\d{3})(\d)/, '($1) $2').replace(/( \d{3})(\d)/, '$1-$2');
          phone.onkeydown = e => { e.preventDefault(); phone.value = e.key == 'Backspace' ? '' : mask(phone.value + e.key) };
          late.oninput = () => { late.value = mask(late.value); late.setSelectionRange(0, 0); requestAnimationFrame(() => late.setSelectionRange(99, 99)) };
          code.parentNode.oninput = e => e.target.nextSibling?.focus();
        </script>"#).await;
    let long = "A long text. ".repeat(400) + "End";
    for (selector, value) in [
        ("#plain", "Zoë 東京 مرحبا 👩‍👩‍👧 <&\"'>"),
        ("#plain", ""),
        ("#keys", "Hi, 5!"),
        ("#chat", "one\n\ttwo\n"),
        ("#rich", "New text"),
        ("role=textbox[name=Framed]", "inside"),
        ("#amount", "-12.5"),
        ("#float", "under"),
    ] {
        let result = agent.act("fill", put(selector, value)).await;
        assert_eq!(result["element"]["value"], value, "{result:#}");
        assert_quiet(&result);
    }
    assert_quiet(&agent.act("fill", put("#rich", "Two\nlines")).await);
    assert_quiet(&agent.act("fill", put("#chat", &long)).await);
    assert_eq!(
        agent.evaluate("[typed, document.title, chat.value]").await,
        json!(["Hi, 5!", "", long])
    );
    for (selector, value, shown) in [
        ("#phone", "5551234567", "(555) 123-4567"),
        ("#late", "5551234567", "(555) 123-4567"),
        ("#phone", "5550000000", "(555) 000-0000"),
        ("#code", "482", "4"),
    ] {
        let result = agent.act("fill", put(selector, value)).await;
        assert_eq!(
            [&result["element"]["value"], &result["element"]["valueRequested"]],
            [shown, value],
            "{result:#}"
        );
        assert_quiet(&result);
    }
    let cut = agent.refused("fill", put("#short", "123456"), "rejected").await;
    assert_says(&cut, "cut");
    assert_eq!(cut["element"]["value"], "1234");
    let pressed = agent.act("press", json!({ "selector": "#short", "key": "Control+A" })).await;
    assert_eq!(pressed["element"]["focused"], true);
    assert_eq!(agent.act("press", json!({ "key": "Backspace" })).await["element"]["value"], "");
    assert_fails(
        agent.request("press", json!({ "key": "Hello" })).await,
        ErrorKind::InvalidParams,
        "no key",
    );
}

#[tokio::test]
async fn a_field_that_does_not_take_the_text_is_no_success() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<input id=locked readonly value=kept><input id=off disabled><button id=button>B</button>
        <input id=deaf onbeforeinput="event.preventDefault()"><input id=number type=number><input id=day type=date value=2020-01-02>
        <input id=undone value=old oninput="setTimeout(() => this.value = 'old', 400)">
        <p><input id=jumpy oninput="chat.focus()"></p><textarea id=chat></textarea>"#).await;
    for (selector, kind) in [
        ("#locked", "read_only"),
        ("#off", "disabled"),
        ("#button", "wrong_element"),
        ("#deaf", "rejected"),
        ("#number", "bad_value"),
        ("#day", "bad_value"),
        ("#jumpy", "rejected"),
    ] {
        agent.refused("fill", put(selector, "abc"), kind).await;
    }
    agent
        .refused(
            "fill",
            json!({ "selector": "#undone", "value": "x", "timeoutMs": 20_000 }),
            "rejected",
        )
        .await;
    assert_eq!(
        agent.evaluate("[locked.value, day.value, chat.value]").await,
        json!(["kept", "2020-01-02", ""])
    );
}

#[tokio::test]
async fn dates_ranges_and_selects_get_one_trusted_change() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, &format!(r#"{}<input id=date type=date><input id=time type=time><input id=both type=datetime-local>
        <input id=month type=month><input id=week type=week><input id=range type=range><input id=color type=color><input id=tick type=checkbox>
        <select id=one><option>First<optgroup label=G><option disabled>Off<option value=t>Third<option>Fourth</optgroup></select>
        <select id=many multiple><option selected>A<option>B<option>C</select>
        <select id=stubborn onchange="this.selectedIndex = 0"><option>A<option>B</select>"#, listening("change"))).await;
    for (id, value) in [
        ("date", "2024-01-31"),
        ("date", "2026-12-01"),
        ("time", "23:05"),
        ("both", "2026-02-28T00:30"),
        ("month", "2026-12"),
        ("week", "2026-W53"),
        ("range", "100"),
        ("range", "0"),
        ("one", "t"),
        ("one", "First"),
    ] {
        let result = agent.act("fill", put(&format!("#{id}"), value)).await;
        assert_eq!(
            (&result["element"]["value"], agent.evaluate("heard.splice(0)").await),
            (&json!(value), json!([format!("change:{id}")]))
        );
        assert_quiet(&result);
    }
    assert_warns(&agent.act("fill", put("#color", "#ff8800")).await, "script-made");
    assert_eq!(agent.act("fill", put("#tick", "true")).await["element"]["checked"], true);
    let choose = |selector, values: &[&str]| json!({ "selector": selector, "values": values });
    assert_eq!(agent.act("select", choose("#many", &["C", "B"])).await["element"]["value"], "B, C");
    agent.refused("select", choose("#one", &["Off"]), "disabled").await;
    let missing = agent.refused("select", choose("#one", &["Fifth"]), "no_option").await;
    assert!(missing["error"].as_str().unwrap().contains("\"Fourth\""), "{missing:#}");
    agent.refused("select", choose("#stubborn", &["B"]), "rejected").await;
    agent.refused("select", choose("#tick", &["B"]), "wrong_element").await;
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn what_the_page_or_the_browser_takes_back_is_no_success() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<input id=undone type=checkbox onchange="fetch('/after/100').then(() => this.checked = false)">
        <select id=reverted onchange="setTimeout(() => this.value = 'A', delay)"><option>A<option>B</select>
        <form onsubmit="event.preventDefault(); document.title = 'sent'"><input id=tick type=checkbox><input name=matches id=need required>
          <select id=resets onchange="tick.checked = false"><option>A<option>B</select><button id=send>Send</button></form>
        <input id=stuck type=checkbox onclick="return false"><fieldset disabled><button id=off>Off</button></fieldset>
        <label id=terms><input id=agree type=checkbox hidden>I <a href=#terms>accept the very long terms and conditions of sale</a></label>
        <p id=stepper onpointerdown="this.append('+'); this.style.marginTop = '90px'">0</p><textarea id=lines></textarea>"#).await;
    let with_long_timeout = |mut call: Value| {
        call["timeoutMs"] = json!(20_000);
        call
    };
    agent.refused("fill", with_long_timeout(put("#undone", "true")), "rejected").await;
    // The page's answer may come between any two of our looks at the field.
    for delay in [0, 5, 10, 15, 20, 30, 50, 100] {
        agent.evaluate(&format!("delay = {delay}")).await;
        let choice = json!({ "selector": "#reverted", "values": ["B"] });
        agent.refused("select", with_long_timeout(choice), "rejected").await;
    }
    for fields in
        [vec![put("#need", "")], vec![put("#need", "x"), put("#tick", "true"), put("#resets", "B")]]
    {
        agent
            .refused(
                "fill_form",
                with_long_timeout(json!({ "fields": fields, "submit": at("#send") })),
                "rejected",
            )
            .await;
    }
    assert_warns(&agent.act("click", at("#stuck")).await, "as before");
    agent.refused("click", json!({ "selector": "#off", "force": true }), "disabled").await;
    agent.act("click", at("#terms")).await;
    assert_warns(&agent.act("click", at("#stepper")).await, "maybe no click");
    assert_quiet(&agent.act("fill", put("#lines", &("x y\n".repeat(5000) + "z"))).await);
    let state =
        agent.evaluate("[document.title, agree.checked, location.hash, stepper.textContent]").await;
    assert_eq!(state, json!(["", true, "", "0+"]));
}

#[tokio::test]
async fn tokens_segments_and_sliders_take_one_fill() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<div><span id=tags></span><input id=tag></div>
        <fieldset id=born><legend>Born</legend><label>Day <input size=2></label><label>Month <input size=2></label><label>Year <input size=4></label></fieldset>
        <div id=volume role=slider tabindex=0 aria-valuemin=0 aria-valuemax=1000 aria-valuenow=20 style="width:200px;height:20px;background:gray"></div>
        <div id=stuck role=slider tabindex=0 aria-valuenow=1 style="width:200px;height:20px;background:gray"></div>
        <input id=city oninput="if (event.data && 'Adamstown'.startsWith(value)) { const at = value.length; value = 'Adamstown'; setSelectionRange(at, 99) }">
        <script>
          tag.oninput = () => { if (tag.value.endsWith(',')) { tags.insertAdjacentHTML('beforeend', `<b>${tag.value.slice(0, -1).trim()}</b> `); tag.value = '' } };
          volume.onkeydown = e => volume.ariaValueNow = +volume.ariaValueNow + ({ ArrowRight: 5, ArrowLeft: -5, PageUp: 100, PageDown: -100 }[e.key] ?? 0);
        </script>"#).await;
    for (selector, value) in [
        ("#tag", "office, big move"),
        ("#born", "1990-05-17"),
        ("#volume", "865"),
        ("#city", "Ada"),
    ] {
        assert_quiet(&agent.act("fill", put(selector, value)).await);
    }
    let state = "[tags.innerText.trim(), tag.value, [...born.elements].map(e => e.value).join(), volume.ariaValueNow, city.value]";
    assert_eq!(
        agent.evaluate(state).await,
        json!(["office big move", "", "17,05,1990", "865", "Ada"])
    );
    agent.evaluate("tag.onkeydown = e => e.key != ',' || tag.value.trim() != 'office'; 0").await;
    agent.act("fill", put("#tag", "paid, office, big sum")).await;
    agent
        .evaluate(
            "tag.onkeydown = e => e.key != ',' || !/^(office|paid)$/.test(tag.value.trim()); 0",
        )
        .await;
    agent.act("fill", put("#tag", "office, paid")).await;
    agent.act("fill", put("#city", "")).await;
    agent.act("fill", put("#city", "Mill Lane, Born")).await;
    let state = agent.evaluate("[tags.innerText.trim(), tag.value, city.value]").await;
    assert_eq!(state, json!(["office big move paid big sum", "", "Mill Lane, Born"]));
    agent.evaluate("tags.innerHTML = ''; tag.insertAdjacentHTML('afterend', '<i>draft</i>')").await;
    agent.act("fill", put("#tag", "sent, draft")).await;
    assert_eq!(agent.evaluate("tags.innerText.trim()").await, "sent draft");
    // The field is full, so what stands beside it stays a suggestion.
    agent
        .evaluate(
            "tags.innerHTML = ''; tag.onkeydown = e => e.key != ',' || !tags.children.length; 0",
        )
        .await;
    agent.refused("fill", put("#tag", "sent, draft"), "rejected").await;
    agent.evaluate("tags.innerHTML = ''").await;
    agent.evaluate("tag.onkeydown = e => void (e.key == ',' && (tag.value += ' (new)')); 0").await;
    agent.refused("fill", put("#tag", "urgent, late"), "rejected").await;
    assert_eq!(agent.evaluate("tags.innerText.trim()").await, "urgent (new)");
    assert_says(&agent.refused("fill", put("#volume", "862"), "rejected").await, "860");
    agent.refused("fill", put("#volume", "1001"), "bad_value").await;
    agent.refused("fill", put("#stuck", "5"), "rejected").await;
    agent.refused("fill", put("#born", "May 1990"), "bad_value").await;
    agent.refused("fill", put("#city", "two\nlines"), "bad_value").await;
}

#[tokio::test]
async fn a_field_that_leaves_with_its_value_is_filled_and_one_that_leaves_sooner_is_not() {
    let rig = SharedRig::start().await;
    let next = rig.site.page("Welcome");
    let page = rig.site.page(&format!(
        "<input id=code oninput=\"if (value.length == 4) location = '{next}'\">
        <select id=go onchange=\"location = '{next}'\"><option>Here<option>There</select>
        <input id=eager oninput=\"if (value.length == 2) {{ value = ''; this.remove() }}\">"
    ));
    let agent = Agent::new(&rig, "agent").await;
    for (selector, value) in [("#code", "4815"), ("#go", "There")] {
        agent.goto(&page).await;
        assert_eq!(agent.act("fill", put(selector, value)).await["navigation"]["to"], next);
    }
    agent.goto(&page).await;
    assert_eq!(agent.call("fill", put("#eager", "4815")).await["ok"], false);
}
