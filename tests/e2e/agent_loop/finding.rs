use super::*;

#[tokio::test]
async fn plain_words_find_the_element_and_its_hint_finds_it_again() {
    let rig = Rig::start().await;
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
async fn a_candidate_says_why_it_cannot_be_used() {
    let rig = Rig::start().await;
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
    let rig = Rig::start().await;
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
        "<style>.drawn::before {{ content: 'Tapir' }}</style>{filler}{}\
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
}
