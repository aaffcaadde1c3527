// Text from a request or a result reaches the page only as `textContent`.

const STATUSES = {
  running: "Working",
  answer: "Answered",
  clarify: "It has a question",
  needs_approval: "Needs approval",
  interrupted: "Cancelled",
  error: "Failed",
};
const MAY_GO_ON = ["uncertain", "limit", "unfinished", "error", "interrupted"];
const POLL_MS = 3000;
/** A press that comes sooner after a call appears was meant for what was there before. */
const READING_MS = 800;

const $ = (id) => document.getElementById(id);
const inWords = (status) => STATUSES[status] ?? `Stopped: ${status}`;

/** The run as it is on the screen. A consent names this digest, and so only what the person saw. */
let shown;
let following;
let listed;
let reading;

function element(tag, text, properties) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

async function call(path, { body, signal } = {}) {
  const headers = sessionStorage.token ? { authorization: `Bearer ${sessionStorage.token}` } : {};
  const method = body ? "POST" : "GET";
  const response = await fetch(`v1/runs${path}`, { method, headers, signal, body: JSON.stringify(body) });
  $("login").hidden = response.status !== 401;
  $("desk").hidden = response.status === 401;
  if (response.ok) return response;
  if (response.status === 401) throw new Error(sessionStorage.token ? "That is not the token." : "");
  throw new Error(`The service refused: ${(await response.json()).error}.`);
}

function report(error) {
  if (error.name === "AbortError") return;
  $("problem").textContent = error instanceof TypeError ? "The service cannot be reached." : error.message;
  $("problem").hidden = false;
}

function show(run) {
  if (run.pending?.digest !== shown?.pending?.digest) {
    clearTimeout(reading);
    $("approve").disabled = $("decline").disabled = true;
    reading = setTimeout(() => ($("approve").disabled = $("decline").disabled = false), READING_MS);
  }
  shown = run;
  $("run").hidden = false;
  $("title").textContent = run.request;
  $("status").textContent = inWords(run.status) + (run.failure ? `. It could not go on: ${run.failure}` : "");
  $("status").dataset.status = run.status;
  $("response").textContent = run.pending ? "" : run.response;
  $("sources").textContent = sources(run);
  $("held").hidden = !run.pending;
  if (run.pending) {
    $("why").textContent = `A person must approve this, because ${run.pending.reason}.`;
    const line = (text) => element("span", text.replace(/^ {2,4}/, ""), { className: /^ {4}OUTSIDE/.test(text) ? "outside" : "" });
    $("call").replaceChildren(...run.pending.text.split("\n").map(line));
  }
  $("writes").replaceChildren(...(run.writes ?? []).map((write) => element("li", `${write.action}: ${write.outcome}`)));
  $("reply").hidden = run.status === "running" || Boolean(run.pending);
  $("cancel").hidden = run.status !== "running";
  $("resume").hidden = !MAY_GO_ON.includes(run.status);
  $("progress").open = run.status === "running";
}

function sources(run) {
  if (run.status !== "answer") return "";
  const cited = run.sources.map((source) => {
    const places = run.evidence.filter((it) => it.source === source && it.place).map((it) => it.place);
    return places.length ? `${source} (${places.join(", ")})` : source;
  });
  const partly = run.read_in_part ? ` Read only ${run.read_in_part.join(" and ")}.` : "";
  return (cited.length ? `Sources: ${cited.join(", ")}.` : "") + partly;
}

/** Shows the run that the address names, and its steps as they come. */
async function follow() {
  following?.abort();
  following = new AbortController();
  const { signal } = following;
  const id = location.hash.slice(1);
  if (shown?.id !== id) [shown, $("run").hidden] = [undefined, true];
  if (!/^[0-9a-f]+$/.test(id)) return;
  const load = async () => show(await (await call(`/${id}`, { signal })).json());
  await load();
  $("title").focus();
  $("steps").replaceChildren();
  // EventSource cannot send a token.
  const reader = (await call(`/${id}/events`, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const text of lines.filter((line) => line.startsWith("data:"))) {
      const { line } = JSON.parse(text.slice("data:".length));
      if (line) $("steps").append(element("li", line.trim()));
    }
  }
  await load();
  await list();
}

async function list() {
  const text = await (await call("")).text();
  // Drawing it again would take the keyboard's place in it.
  if (text === listed) return;
  listed = text;
  const { runs } = JSON.parse(text);
  const focused = document.activeElement.hash;
  $("none").hidden = runs.length > 0;
  $("runs").replaceChildren();
  for (const run of runs) {
    const [item, link, status] = [element("li", ""), element("a", run.request, { href: `#${run.id}` }), element("span", inWords(run.status))];
    status.dataset.status = run.status;
    item.append(link, status);
    $("runs").append(item);
    if (link.hash === focused) link.focus();
  }
  // Someone else has answered it, or the service has started again.
  const same = runs.find((run) => run.id === shown?.id);
  if (same && same.status !== shown.status) follow().catch(report);
}

/** A second press does nothing until the first is dealt with. */
function on(id, type, work) {
  let isBusy = false;
  $(id).addEventListener(type, async (event) => {
    event.preventDefault();
    if (isBusy || event.detail > 1) return;
    isBusy = true;
    $("problem").hidden = true;
    await work().catch(report);
    isBusy = false;
  });
}

async function tell(what, body) {
  try {
    await call(`/${shown.id}/${what}`, { body });
  } finally {
    follow().catch(report);
  }
}

async function start() {
  await list();
  follow().catch(report);
}

on("login", "submit", async () => {
  sessionStorage.token = $("token").value.trim();
  await start();
  $("request").focus();
});
on("ask", "submit", async () => {
  const run = await (await call("", { body: { request: $("request").value } })).json();
  $("request").value = "";
  location.hash = run.id;
});
on("reply", "submit", async () => {
  await tell("reply", { reply: $("words").value });
  $("words").value = "";
});
on("approve", "click", () => tell("consent", { digest: shown.pending.digest, granted: true }));
on("decline", "click", () => tell("consent", { digest: shown.pending.digest, granted: false }));
on("cancel", "click", () => tell("cancel", {}));
on("resume", "click", () => tell("reply", {}));
on("explain", "click", async () => location.assign(URL.createObjectURL(await (await call(`/${shown.id}/page`)).blob())));
addEventListener("hashchange", () => follow().catch(report));
setInterval(() => {
  if (!document.hidden && !$("desk").hidden) list().catch(report);
}, POLL_MS);
start().catch(report);
