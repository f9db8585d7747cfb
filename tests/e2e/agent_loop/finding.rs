use super::*;

#[tokio::test]
async fn plain_words_find_the_element_and_its_hint_finds_it_again() {
    let rig = SharedRig::start().await;
    let rows: String = (1..60).map(|n| format!("<tr><td>Customer {n}<td>{}<td><button id=edit-{n}>Edit</button> <button id=del-{n}>Delete</button>", 96 - n)).collect();
    let frame = rig.site.page_on("b.test", "<label>Card number <input id=card></label>");
    let agent = Agent::on(&rig, &format!(r#"
        <nav><a id=nav-help href=/h>Help</a> <a id=login href=/l>Log in</a></nav>
        <input id=q type=search placeholder="Search products"><button id=go>Search</button><button hidden>Search</button>
        <p>Search the catalogue, or sign in to see your orders.</p>
        <fieldset><legend>Billing</legend><label>City <input id=bill-city></label></fieldset>
        <fieldset><legend>Shipping</legend><label>City <input id=ship-city></label></fieldset>
        <div><span>E-mail</span> <input id=mail></div><label><input id=news type=checkbox> Send me the newsletter</label>
        <label>Country <select id=country><option>Österreich</select></label>
        <button id=bin><svg class="icon-trash" width=9 height=9></svg></button><button id=cog data-testid=settings-gear></button>
        <div class=card><h3>Blue shirt</h3><button id=add-blue>Add to cart</button></div>
        <div class=card><h3>Red shirt</h3><button id=add-red>Add to cart</button></div>
        <section><input type=checkbox aria-label=All><ul><li><input id=milk type=checkbox> Buy milk<li><input type=checkbox> Walk</ul></section>
        <button id=save>保存する</button><iframe src={frame}></iframe>
        <table><tr><th>Name<th>Orders<th></tr>{rows}</table><footer><a id=foot-help href=/h>Help</a></footer>"#)).await;
    for (query, id) in [
        ("the search button", "go"),
        ("search box", "q"),
        ("sign in", "login"),
        ("Edit in the row for Customer 37", "edit-37"),
        ("remove button for customer 5", "del-5"),
        ("Customer 12's edit button", "edit-12"),
        ("edit customer 44", "edit-44"),
        ("the third Delete button", "del-3"),
        ("city field under Shipping", "ship-city"),
        ("billing city", "bill-city"),
        ("email field", "mail"),
        ("newsletter checkbox", "news"),
        ("the country dropdown", "country"),
        ("trash icon", "bin"),
        ("preferences", "cog"),
        ("add to cart for the red shirt", "add-red"),
        ("Help link in the footer", "foot-help"),
        ("the checkbox in the row for Buy milk", "milk"),
        ("card number", "card"),
        ("保存", "save"),
    ] {
        let best = agent.find(query).await;
        for target in [json!({ "ref": best["ref"] }), json!({ "selector": best["selectorHint"] })] {
            let mut call = target;
            call["expression"] = json!("element => element.id");
            assert_eq!(agent.act("evaluate", call).await["value"], id, "{query}: {best:#}");
        }
        assert!(!best["reasons"].as_array().unwrap().is_empty());
    }
    let best = agent.find("Edit in the row for Customer 37").await;
    assert_eq!(
        [&best["actionable"], &best["bbox"], &best["context"]["rowKey"]],
        [&json!("off-screen"), &Value::Null, &json!("Customer 37")]
    );
    let [gear, go] = [agent.find("settings").await, agent.find("search button").await];
    assert_eq!(
        [&gear["stability"], &gear["selectorHint"], &go["stability"]],
        ["high", "[data-testid=\"settings-gear\"]", "medium"]
    );
    assert!(go["actionable"] == true && go["bbox"]["width"].as_f64().unwrap() > 10.0, "{go:#}");
    let doubted = agent.call("find", json!({ "query": "Edit in the row for Customer 400" })).await;
    assert_warns(&doubted, "400");
    assert_eq!(
        agent.call("find", json!({ "query": "zebra button" })).await["candidates"],
        json!([])
    );
}

#[tokio::test]
async fn a_boards_controls_go_by_their_column_and_their_card() {
    let rig = SharedRig::start().await;
    let menu: String = (0..21).map(|n| format!("<li>Command {n}")).collect();
    let heading =
        |name| format!("<th><a href=# id=add-{name} aria-label='Add a task'>+</a> <b>{name}</b>");
    let card = |name| {
        format!(
            "<div class=card><a href=# id=edit-{name} class=icon-edit>✎</a><p>{name}</p><ul hidden>{menu}</ul></div>"
        )
    };
    let headings = ["Backlog", "Ready", "Done"].map(heading).concat();
    let cards = ["Apples", "Pears", "Plums", "Figs"].map(card).concat();
    let agent =
        Agent::on(&rig, &format!("<table><tr>{headings}<tr><td>{cards}<td><td></table>")).await;
    for (query, id) in
        [("add a task in the column Ready", "add-Ready"), ("edit icon of Plums", "edit-Plums")]
    {
        let found = agent.call("find", json!({ "query": query })).await;
        assert_quiet(&found);
        let call = json!({ "ref": found["candidates"][0]["ref"], "expression": "link => link.id" });
        assert_eq!(agent.act("evaluate", call).await["value"], id, "{found:#}");
    }
}

#[tokio::test]
async fn a_sign_names_a_control_and_is_never_passed_over() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, "<table onclick='pressed.push(event.target.id)'>
        <tr><td>Ada<td><button id=edit>✎</button> <button id=help>?</button> <button id=bin>🗑\u{fe0f}</button> <button id=go>Go 🚀</button>
        <tr><td>Bob - Lee<td><button id=remove>⚙\u{fe0f}</button></table><script>pressed = []</script>").await;
    for sign in ["✎", "?", "🗑\u{fe0f}"] {
        let in_row_of = |name| at(&format!("find=the {sign} button in the row for {name}"));
        agent.act("click", in_row_of("Ada")).await;
        let mut absent = in_row_of("Bob");
        absent["timeoutMs"] = json!(0);
        agent.refused("click", absent, "not_found").await;
    }
    let late = json!({ "selector": "find=for Bob, the ✎ button", "timeoutMs": 0 });
    agent.refused("click", late, "not_found").await;
    agent.act("click", at("find=Go 🚀")).await;
    agent.act("click", at("find=the button in the row for Bob - Lee")).await;
    assert_eq!(agent.evaluate("pressed").await, json!(["edit", "help", "bin", "go", "remove"]));
}

#[tokio::test]
async fn a_candidate_says_why_it_cannot_be_used() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, "<button>Pay</button><div role=dialog aria-label=Cookies style='position:fixed;inset:0 0 auto;height:60px;background:red'></div><p style='margin-top:90px'><button disabled>Send</button>").await;
    let pay = agent.find("pay").await;
    assert_eq!([&pay["actionable"], &pay["coveredBy"]["name"]], ["covered", "Cookies"]);
    assert_eq!(pay["coveredBy"]["ref"], agent.reference("dialog", "Cookies").await);
    assert_eq!(agent.find("send").await["actionable"], "disabled");
    assert_eq!(
        agent.call("find", json!({ "query": "pay", "visibleOnly": true })).await["candidates"],
        json!([])
    );
}

#[tokio::test]
async fn what_lies_far_down_a_large_page_is_found_by_all_that_it_goes_by() {
    let rig = SharedRig::start().await;
    let filler = "<p>Filler</p>".repeat(600);
    let boxes: String = (0..40)
        .map(|n| {
            format!("<p><label for=box-{n}>Crate {n}</label><p><input id=box-{n} type=checkbox>")
        })
        .collect();
    let parts = [
        "<a id=a href=#>Ko<b>a</b>la</a>",
        "<a id=b href=# aria-label=Ökapi>Go</a>",
        "<a id=c href=# class=drawn></a>",
        "<span id=d style='cursor:pointer' class=icon-lemur>×</span>",
        "<a id=j href=# style='background:url(ibis.png)'><i>·</i></a>",
        "<a id=k href=# class=signed>·</a>",
        "<a id=l href=# aria-expanded=true>▾</a>",
        "<p id=m class=marked>Invoice</p>",
        "<p id=o class=varied style='--word: \" Marten\"'>Order</p>",
        "<p id=p>Wom<span hidden>zz</span>bat</p>",
        "<p id=q class=counted></p>",
        "<a id=n href=#>*</a>",
        "<p>Gecko</p><p><input id=e>",
        "<h2>Otters</h2><p>One<p>Two<p><a href=#>Adopt</a>",
        "<h2>Badgers</h2><p>One<p>Two<p><a id=f href=#>Adopt</a>",
        "<a href=#>Twin</a>",
        "<a id=g href=# title=Walrus>Twin</a>",
        "<div id=host></div>",
        "<div id=i onclick=';'><p>Card<p>Heron<p><button>Open</button></div>",
        &boxes,
    ];
    let parts = parts.map(|part| {
        format!(
            "<section><p>Three<p>Four</p>{}<div><p>Five<p>Six</p><div>{part}</div></div></section>",
            "<p></p>".repeat(9)
        )
    });
    let url = rig.site.page(&format!(
        "<style>.drawn::before {{ content: 'Tapir' }} .signed::after {{ content: 'Quail' }} .marked::after {{ content: ' Yak' }} .varied::after {{ content: var(--word) }}\
         .counted::before {{ counter-reset: n 4711; content: 'Ticket ' counter(n) }}</style>{filler}{}\
         <script>host.attachShadow({{mode: 'closed'}}).innerHTML = '<p>1<p>2<p><a id=h href=#>Narwhal</a>'</script>",
        parts.concat()
    ));
    let agent = Agent::new(&rig, "agent").await;
    agent.goto(&url).await;
    for (query, id) in [
        ("koala link", "a"),
        ("okapi", "b"),
        ("tapir", "c"),
        ("lemur", "d"),
        ("ibis", "j"),
        ("quail", "k"),
        ("collapse", "l"),
        ("yak", "m"),
        ("marten", "o"),
        ("wombat", "p"),
        ("ticket 4711", "q"),
        ("the * link", "n"),
        ("gecko field", "e"),
        ("adopt under Badgers", "f"),
        ("walrus", "g"),
        ("narwhal", "h"),
        ("heron button", "i"),
        ("crate 33 checkbox", "box-33"),
    ] {
        let best = agent.find(query).await;
        for mut call in [json!({ "ref": best["ref"] }), json!({ "selector": best["selectorHint"] })]
        {
            call["expression"] = json!("element => element.closest('[id]').id");
            assert_eq!(agent.act("evaluate", call).await["value"], id, "{query}: {best:#}");
        }
    }

    // What `find` passed over is no news to the next action.
    agent.act("reload", json!({ "mode": "none" })).await;
    let open = agent.find("open button").await;
    agent
        .evaluate("i.onclick = () => { document.body.className = 'done'; i.after('Opened') }; 0")
        .await;
    let result = agent.act("click", json!({ "ref": open["ref"] })).await;
    assert_eq!(names(&result["structure"]["appeared"]), ["Opened"], "{result:#}");

    let closed = "<link rel=stylesheet href='data:text/css,.marked:after{content:\" Stoat\"}'>";
    agent.goto(&rig.site.page(&format!("{closed}{filler}{}", parts.concat()))).await;
    assert_eq!(best(&agent, "stoat").await.0, "m");

    let row = |n| format!("<div id=r{n}><span>Item {n}</span> <button>Edit</button></div>");
    agent.goto(&rig.site.page(&(0..1600).map(row).collect::<String>())).await;
    assert_eq!(best(&agent, "Edit in the row for Item 1599").await, (json!("r1599"), vec![]));
}

/// The id of the best candidate, or of what holds it, and the warnings.
async fn best(agent: &Agent, query: &str) -> (Value, Vec<Value>) {
    let found = agent.call("find", json!({ "query": query })).await;
    assert!(found["candidates"][0].is_object(), "{query}: {found:#}");
    let expression = "element => element.closest('[id]')?.id ?? element.outerHTML";
    let call = json!({ "ref": found["candidates"][0]["ref"], "expression": expression });
    let id = agent.act("evaluate", call).await["value"].take();
    (id, found["warnings"].as_array().cloned().unwrap_or_default())
}

async fn assert_found(agent: &Agent, cases: &[(&str, &str)]) {
    for (query, id) in cases {
        assert_eq!(best(agent, query).await, (json!(id), Vec::new()), "{query}");
    }
}

/// Makes a page note the id of each element that is clicked.
const CLICKS: &str = "<script>clicks = []; onclick = (event) => { \
    event.preventDefault(); clicks.push(event.target.id) }</script>";

#[tokio::test]
async fn an_element_goes_by_its_text_its_row_and_column_and_its_group() {
    let rig = SharedRig::start().await;
    let rows: String = (1..10)
        .map(|n| format!("<tr><td>Person {n}<td>Ops<td id=s{n}>{}<td><input id=b{n}>", 3000 + n))
        .collect();
    let agent = Agent::on(&rig, &format!(r#"
        <nav><a href=#b>Browse</a> <a href=#s id=sql><img alt=SQL width=16 height=16> SQL</a> <a href=#q id=search>Search</a></nav>
        <form>Sort by key: <select name=sql_query><option>None<option>Primary</select></form>
        <button>binary_search</button>
        <div><div id=labels role=combobox tabindex=0><span>Labels</span></div><div>No Label</div></div>
        <div><div role=combobox tabindex=0><span>Milestone</span></div><div>No Milestone</div></div>
        <div><p>Smoker?</p><label><input type=radio id=smokes>Yes</label><label><input type=radio>No</label></div>
        <div><p>Driver?</p><label><input type=radio id=drives>Yes</label><label><input type=radio id=walks>No</label></div>
        <table><thead><tr><th colspan=2>who<th>salary<th>bonus</thead>{rows}</table>
        <div role=grid><div role=row style=display:flex><div role=columnheader style=flex:1>Item</div><div role=columnheader style=flex:1>Cost</div></div>
          <div role=row style=display:flex><div role=gridcell style=flex:1>Tea</div><div role=gridcell id=tea style=flex:1>4</div></div></div>"#)).await;
    assert_found(
        &agent,
        &[
            ("SQL tab", "sql"),
            ("the search button", "search"),
            ("the labels dropdown", "labels"),
            ("Yes for Driver", "drives"),
            ("smoker yes", "smokes"),
            ("second option under Driver", "walks"),
            ("salary of Person 7", "s7"),
            ("Person 3's bonus field", "b3"),
            ("bonus field in the last row", "b9"),
            ("cost of Tea", "tea"),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_query_may_be_in_another_language_and_have_no_spaces() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<meta charset=utf-8>
        <button id=zh>登录</button> <button>取消</button> <button id=ja>ログイン</button> <button>ログアウト</button>
        <button id=ko>저장</button> <button id=th>บันทึก</button> <button id=fr>Créer</button> <button id=ru>Удалить</button>
        <label>用户名 <input id=user></label> <button>バス</button> <button id=pass>パス</button>
        <table><tr><td>张三<td><button>编辑</button><tr><td>李四<td><button id=li>编辑</button></table>"#).await;
    assert_found(
        &agent,
        &[
            ("登录按钮", "zh"),
            ("ログインボタンをクリック", "ja"),
            ("저장 버튼", "ko"),
            ("ปุ่มบันทึก", "th"),
            ("le bouton creer", "fr"),
            ("кнопка удалить", "ru"),
            ("用户名输入框", "user"),
            ("パス", "pass"),
            ("李四的编辑按钮", "li"),
        ],
    )
    .await;
    assert!(!best(&agent, "王五的编辑按钮").await.1.is_empty());
}

#[tokio::test]
async fn an_action_takes_a_description_only_if_one_element_is_clearly_meant() {
    let rig = SharedRig::start().await;
    let rows: String = ["Ann Smith<td>Bob Lee", "Customer 5<td>37", "Plan B<td>Update"]
        .iter()
        .zip(1..)
        .map(|(cells, n)| format!("<tr><td>{cells}<td><button id=edit{n}>Edit</button>"))
        .collect();
    let frame = rig.site.page_on("b.test", "<button>Pay</button><label>Card <input></label>");
    let agent = Agent::on(&rig, &format!(
        "{CLICKS}<label>E-mail <input id=mail></label><button id=save>Save</button><button>Save as draft</button>
        <button>Delete account</button><button>Pay</button><a href=/reset>Forgot password</a>
        <table>{rows}</table><iframe src={frame}></iframe>"
    ))
    .await;
    let described = |words: &str| json!({ "selector": format!("find={words}") });
    for (words, kind, said) in [
        ("Edit", "ambiguous", "Customer 5"),
        ("the pay button", "ambiguous", "Pay"),
        ("Edit for Customer 37", "not_found", "\"37\""),
        ("Edit for Ann Lee", "not_found", "nearest: button \"Edit\""),
        ("Edit for Plan A", "not_found", "\"a\""),
        ("the fourth Edit button", "not_found", "fourth"),
        ("account", "not_found", "says \"delete\""),
        ("show password", "not_found", "show"),
        ("send", "not_found", "Save"),
        ("zebra", "not_found", "no element"),
    ] {
        let mut call = described(words);
        call["timeoutMs"] = json!(2000);
        let result = agent.refused("click", call, kind).await;
        assert!(result["error"].as_str().unwrap().contains(said), "{words}: {result:#}");
        let found = agent.call("find", json!({ "query": words })).await;
        assert!(found["warnings"][0].is_string(), "{words}: {found:#}");
    }
    agent.act("click", described("Edit in Customer 5's row")).await;
    agent.act("click", json!({ "selector": "table >> find=the last edit button" })).await;
    let fields = json!([
        { "selector": "find=the email field", "value": "ada@example.com" },
        { "selector": "find=card", "value": "4242" },
    ]);
    agent.act("fill_form", json!({ "fields": fields, "submit": described("save") })).await;
    assert_eq!(
        agent.evaluate("[mail.value, ...clicks.filter((id) => id !== 'mail')]").await,
        json!(["ada@example.com", "edit2", "edit3", "save"])
    );
}

#[tokio::test]
async fn a_row_action_that_shows_under_the_pointer_is_found_and_clicked() {
    let rig = SharedRig::start().await;
    let rows: String = (51..58)
        .map(|n| format!("<tr><td><a href=#e{n}>Update {n}</a><div class=actions><a href=#t{n} id=trash{n}>Trash</a></div><td>maria"))
        .collect();
    for (resting, hovered) in
        [("position:relative;left:-9999em", "left:0"), ("visibility:hidden", "visibility:visible")]
    {
        let style = format!(".actions {{ {resting} }} tr:hover .actions {{ {hovered} }}");
        let page = format!(
            "{CLICKS}<style>{style}</style><table>{rows}</table><p><a hidden href=#>Purge</a>"
        );
        let agent = Agent::on(&rig, &page).await;
        let trash = agent.find("trash Update 55").await;
        assert_eq!([&trash["name"], &trash["actionable"]], ["Trash", "needs-hover"]);
        agent.click(trash["ref"].as_str().unwrap()).await;
        agent.act("click", json!({ "selector": "find=Trash for Update 52" })).await;
        assert_eq!(agent.evaluate("clicks").await, json!(["trash55", "trash52"]));
        assert_eq!(agent.call("find", json!({ "query": "purge" })).await["candidates"], json!([]));
    }
}

#[tokio::test]
async fn a_selector_can_name_a_row_and_the_open_dialog() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, &format!(r#"{CLICKS}
        <table><tr><td>Order 12<td>Ada<td>Byron<td><button id=o12>Edit</button>
          <tr><td>Order 1<td>Grace Hopper<td><input value=Oslo><td><button id=o1>Edit</button></table>
        <div class=card><h3>Blue shirt</h3><button>Buy</button></div><div class=card><h3>Red shirt</h3><button id=red>Buy</button></div>
        <button>Save</button><dialog id=real><button id=in-real>Save</button></dialog>
        <div id=drawn hidden style="position:fixed;inset:0;background:#0008"><div style="margin:20vh 20vw;height:60vh;background:#fff"><button id=in-drawn>Save</button></div></div>"#)).await;
    for row in ["Order 1", "hopper", "Oslo", "Ada Byron", "\"Ada\"", "Red shirt"] {
        agent.act("click", at(&format!("row={row} >> role=button"))).await;
    }
    agent.refused("click", at("row=Order >> text=Edit"), "ambiguous").await;
    agent.refused("click", at("row=Grac >> text=Edit"), "not_found").await;
    agent.refused("click", at("dialog=open >> text=Save"), "not_found").await;
    for opening in ["real.showModal()", "real.close(); drawn.hidden = false"] {
        agent.evaluate(opening).await;
        for selector in ["dialog=open >> text=Save", "find=Save in the open dialog", "find=save"] {
            agent.act("click", at(selector)).await;
        }
    }
    let expected =
        [vec!["o1"; 3], vec!["o12"; 2], vec!["red"], vec!["in-real"; 3], vec!["in-drawn"; 3]];
    assert_eq!(agent.evaluate("clicks").await, json!(expected.concat()));
}
