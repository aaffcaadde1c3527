//! The service under programs that `scripts/web-tools` installs, in the environment that `JEVEX_WEB_TOOLS` names.

use super::*;

async fn guarded(world: &World) -> Server {
    let mut guarded = command(world, &BANK);
    guarded.env("JEVEX_SERVE_TOKEN", "sesame");
    Server::start(guarded).await
}

async fn passes(world: &World, program: &str, arguments: &[&str]) {
    let tools = std::env::var("JEVEX_WEB_TOOLS").expect("set JEVEX_WEB_TOOLS to what scripts/web-tools prints");
    let mut program = world.program(&format!("{tools}/{program}"));
    program.args(arguments).envs(std::env::vars().filter(|(name, _)| name == "JEVEX_SCREENSHOTS"));
    let ran = world.ran(program.output().await.unwrap());
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}

#[tokio::test]
#[ignore = "needs schemathesis"]
async fn schemathesis_finds_no_server_error_and_no_reply_that_the_description_lacks() {
    let world = bank(json!({})).await;
    let service = guarded(&world).await;
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let description = service.address.clone() + "/openapi.json";
    let flags = ["--header", "Authorization: Bearer sesame", "--checks", checks, "--max-examples", "20", "--seed", "1"];
    passes(&world, "schemathesis", &[&["run", &description][..], &flags].concat()).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_page_works_by_keyboard_at_a_phones_width_and_text_stays_text() {
    let world = bank(json!({})).await;
    world.forget_script();
    world.put("documents/invoice.txt", "Pay to the account <img src=x onerror=alert()>");
    world.script(&["documents.read_document invoice.txt"], &[]);
    world.script(&["bank.pay", "answer"], &["<img src=x onerror=alert()>", "It is <b>paid</b>."]);
    world.script(&["bank.pay", "answer"], &["Ben", PAID]);
    let service = guarded(&world).await;
    let visitor = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/serving/visitor.py");
    passes(&world, "python", &[visitor, &service.address]).await;
    assert_eq!(world.received("bank"), [json!({ "account": "<img src=x onerror=alert()>" })]);
}
