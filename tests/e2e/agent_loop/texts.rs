//! What style adds to a text, and that every tool reads it alike.

use super::*;

const STYLED: &str = r#"<style>
      [data-sign]::before { content: attr(data-sign) }
      .euro { &::after { content: " €" } }
      .steps { counter-reset: step 4 }
      .steps p::before { counter-increment: step; content: "Step " counter(step, upper-roman) ": " }
      .tip::after { content: "hidden"; opacity: 0 }
      .icon::before { content: "\f101" }
    </style>
    <div style="white-space:pre;font-family:monospace"><div data-sign=->if late:</div><div><span>    </span>fee = 2*5</div></div>
    <p class="euro icon"><span class=tip>5</span></p><div class=steps><p>Mix<p>Bake</div>
    <p>Now <s>80 €</s> 70 €<p>$19<sup>99</sup> for 10<sup>6</sup> l of H<sub>2</sub>O on the 1<sup>st</sup>
    <p><span>12</span><span style="margin-left:20px">34</span><p>Konto&shy;auszug Nr.&nbsp;7
    <ol start=5 type=a><li>fifth<li value=9>ninth</ol>
    <div style="display:flex;flex-direction:column-reverse"><div>lower</div><div>upper</div></div>"#;

#[tokio::test]
async fn meaning_that_style_carries_is_read() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, STYLED).await;
    let tree = r#"text "-if late:"
text "    fee = 2*5"
text "5 €"
text "Step V: Mix"
text "Step VI: Bake"
text "Now 80 € 70 €" [struck="80 €"]
text "$19⁹⁹ for 10⁶ l of H₂O on the 1st"
text "12 34"
text "Kontoauszug Nr. 7"
list ""
  text "fifth" [marker="e."]
  text "ninth" [marker="i."]
text "upper"
text "lower""#;
    assert_eq!(tree_of(&agent).await, tree);
    let markdown = "-if late:\n    fee = 2*5\n5 €\nStep V: Mix\nStep VI: Bake\nNow ~~80 €~~ 70 €\n\
        $19⁹⁹ for 10⁶ l of H₂O on the 1st\n12 34\nKontoauszug Nr. 7\ne. fifth\ni. ninth\nupper\nlower";
    assert_eq!(markdown_of(&agent).await.replace("\n\n", "\n"), markdown);
}

#[tokio::test]
async fn generated_text_is_read_from_a_sheet_that_is_closed_or_grows() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, "<style></style><p>5</p>").await;
    assert_eq!(tree_of(&agent).await, r#"text "5""#);
    agent.evaluate("document.styleSheets[0].insertRule('p::after { content: \"%\" }')").await;
    assert_eq!(tree_of(&agent).await, r#"text "5%""#);
    let closed = "<link rel=stylesheet href='data:text/css,p:after{content:\"kg\"}'><p>5</p>";
    agent.goto(&rig.site.page(closed)).await;
    assert_eq!(tree_of(&agent).await, r#"text "5kg""#);
}

#[tokio::test]
async fn searches_selectors_and_checks_agree_on_a_text() {
    let rig = SharedRig::start().await;
    let more = "<p>Read <a href=/terms>the terms</a>, then sign.</p><button aria-label=Close>Not now</button>";
    let agent = Agent::on(&rig, &format!("{STYLED}{more}")).await;
    for (text, is_shown) in [
        ("-if late", true),
        ("Step VI: Bake", true),
        ("10^6 l of H2O", true),
        ("$19⁹⁹", true),
        ("12 34", true),
        ("Kontoauszug Nr. 7", true),
        ("the terms, then sign", true),
        ("Not now", true),
        ("$1999", false),
        ("1234", false),
        ("hidden", false),
    ] {
        let selector = format!("text={text}");
        let answers = [
            agent.call("text_search", json!({ "text": text })).await["count"] == 1,
            agent.call("inspect", at(&selector)).await["found"] == true,
            agent.call("verify_text", json!({ "selector": "body", "text": text })).await["ok"]
                == true,
        ];
        assert_eq!(answers, [is_shown; 3], "{text}");
    }
}

#[tokio::test]
async fn a_search_of_a_long_page_counts_each_way_of_showing_a_text() {
    let rig = SharedRig::start().await;
    let html = format!(
        "<style>.tag::after {{ content: 'Overdue' }} .start::before {{ content: 'Now over' }}
         .given::before {{ content: attr(data-state) }}</style>{}<p class=start>due</p>
         <p class=given data-state=Overdue></p><p>Over<b>due</b></p><p><i class=tag></i></p>
         <p><a href=/a aria-label=Overdue>!</a></p><p><img alt=Overdue width=9 height=9></p><div id=host></div>
         <p>Pa<span hidden>x</span>id in full</p><p hidden>Overdue</p>
         <p>Re<b hidden>x</b>FUN<i hidden>x</i>ded</p><p>Sent <a href=/b>yesterday</a> by post</p>
         <script>host.attachShadow({{ mode: 'open' }}).innerHTML = '<p>Overdue</p>'</script>",
        "<p>Filler</p>".repeat(700)
    );
    let agent = Agent::on(&rig, &html).await;
    for (text, count) in [
        ("overdue", 7),
        ("Paid in full", 1),
        ("refunded", 1),
        ("sent yesterday by", 1),
        ("Unpaid", 0),
        ("sent yesterday again", 0),
    ] {
        assert_eq!(
            agent.call("text_search", json!({ "text": text })).await["count"],
            count,
            "{text}"
        );
    }
}
