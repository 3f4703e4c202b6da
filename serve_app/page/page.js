// Users' text only ever enters the page as a text node, through `element` or `textContent`.
const $ = (id) => document.getElementById(id);
const chinese = navigator.language.startsWith("zh");
const say = (english, inChinese) => (chinese ? inChinese : english);
const STATUSES = {
  ok: say("Confident", "可信"),
  review: say("Needs review", "需要复核"),
  unknown: say("Fits no known class", "不属于任何已知类别"),
  rejected: say("The text has no words", "文本中没有词语"),
};
const review = { texts: [], corpus: [], at: 0, choices: [], chosen: new Set(), corrections: new Map(), multiLabel: false };
let waiting = 0;
let queue = Promise.resolve();

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function tell(text, isError = false) {
  $("message").textContent = text;
  $("message").className = isError ? "error" : "";
}

// While an action runs, keys are ignored: they were meant for the record that was on the screen.
function act(action) {
  document.body.ariaBusy = String(++waiting > 0);
  queue = queue
    .then(action)
    .catch((error) => tell(error.message, true))
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
}

async function call(method, path, body) {
  const isFile = body instanceof File;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  if (sessionStorage.apiKey) headers.Authorization = `Bearer ${sessionStorage.apiKey}`;
  const answer = await fetch(`v1/${path}`, { method, headers, body: isFile ? body : JSON.stringify(body) });
  $("sign-in").hidden = answer.status !== 401;
  if (answer.status === 401) throw new Error(say("Enter the API key.", "请输入 API 密钥。"));
  if (answer.ok) return answer.status === 204 ? null : answer.json();
  const problem = await answer.json().catch(() => ({}));
  throw new Error(problem.detail ?? say(`The server answered ${answer.status}.`, `服务器返回 ${answer.status}。`));
}

const current = () => `classifiers/${$("classifier").value}`;

async function classify(text) {
  const request = { records: [{ text }], classifier: $("classifier").value, top_k: 5, reasons: true };
  const [result] = (await call("POST", "classify", request)).results;
  const labels = result.labels ?? [];
  const others = ["", "_2", "_3", "_4", "_5"]
    .map((end) => ({ label: result[`label${end}`], confidence: result[`confidence${end}`] }))
    .filter(({ label }) => label && !labels.includes(label));
  result.ranked = [...labels.map((label, at) => ({ label, confidence: result.label_confidences[at] })), ...others];
  return result;
}

function classCells({ label, confidence }) {
  if (confidence === undefined) return [element("span", "", label), element("span", "")];
  const bar = Object.assign(element("progress", ""), { value: confidence });
  return [element("span", "", label), bar, element("span", "", `${Math.round(100 * confidence)}%`)];
}

async function showAnswer() {
  const result = await classify($("dispute").value);
  const { status, ranked, labels, parent, words, nearest_examples: nearest } = result;
  const parts = [element("div", `status ${status}`, STATUSES[status])];
  const applies = labels?.length ?? 0;
  parts.push(...ranked.slice(0, Math.max(3, applies)).map((each, at) => (
    element("div", at < applies ? "choice chosen" : "choice", ...classCells(each))
  )));
  if (parent) {
    const cells = classCells({ label: parent, confidence: result.parent_confidence });
    parts.push(element("h3", "", say("Parent", "上级类别")), element("div", "choice parent", ...cells));
  }
  if (words?.length) {
    parts.push(element("h3", "", say("Words that weighed most", "权重最大的词")));
    parts.push(...words.map((word) => element("mark", "", word)));
  }
  if (nearest?.length) {
    const items = nearest.map(({ label, text }) => element("li", "", element("b", "", label), ` ${text}`));
    parts.push(element("h3", "", say("Nearest examples", "最相近的示例")), element("ul", "", ...items));
  }
  $("answer").replaceChildren(...parts);
  tell("");
}

async function loadClassifiers(chosen = localStorage.classifier) {
  const names = (await call("GET", "classifiers")).classifiers.map(({ name }) => name);
  $("classifier").replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  await switchClassifier();
}

async function switchClassifier() {
  localStorage.classifier = $("classifier").value;
  const { classes, multi_label: multiLabel } = await call("GET", current());
  review.multiLabel = multiLabel;
  $("several").hidden = !multiLabel;
  $("save-other").textContent = multiLabel ? say("Add", "添加") : say("Save", "保存");
  $("classes").replaceChildren(...classes.map((name) => new Option(name)));
  const corrections = await call("GET", `${current()}/corrections`);
  review.corrections = new Map(corrections.map(({ text, label }) => [text, [label].flat()]));
  await showCard();
}

async function showCard() {
  const { texts, at, corrections } = review;
  const text = texts[at];
  const { ranked = [], labels } = text === undefined ? {} : await classify(text);
  review.choices = ranked;
  review.chosen = new Set(corrections.get(text) ?? labels);
  const place = text === undefined
    ? say("Classify a file to get records to review.", "分类一个文件以获得待复核记录。")
    : say(`Record ${at + 1} of ${texts.length}.`, `第 ${at + 1} 条，共 ${texts.length} 条。`);
  $("progress").textContent = `${place} ${say("Corrections stored", "已保存的更正")}: ${corrections.size}`;
  $("refit").disabled = !corrections.size;
  $("card").hidden = text === undefined;
  $("doubtful").textContent = text;
  showChoices();
}

// Every chosen class is listed, so that none is saved or dropped unseen.
function showChoices() {
  const { choices, chosen } = review;
  const unlisted = [...chosen].filter((label) => !choices.some((choice) => choice.label === label));
  choices.push(...unlisted.map((label) => ({ label })));
  $("other-label").value = "";
  $("choices").replaceChildren(...choices.map((choice, number) => {
    const isChosen = chosen.has(choice.label);
    const button = element("button", isChosen ? "choice chosen" : "choice", element("kbd", "", number + 1), ...classCells(choice));
    button.ariaPressed = String(isChosen);
    button.onclick = () => waiting || act(() => choose(choice.label));
    return button;
  }));
}

async function choose(label, add = !review.chosen.has(label)) {
  if (!review.multiLabel) return correct([label]);
  if (add) review.chosen.add(label);
  else review.chosen.delete(label);
  showChoices();
  tell("");
  $("review").focus();
}

async function saveChosen() {
  if (!review.chosen.size) throw new Error(say("Choose at least one class.", "请至少选择一个类别。"));
  await correct([...review.chosen]);
}

async function move(step) {
  review.at = Math.min(Math.max(review.at + step, 0), review.texts.length);
  await showCard();
  $("review").focus();
}

async function correct(labels) {
  const text = review.texts[review.at];
  await call("POST", `${current()}/corrections`, { text, label: labels });
  review.corrections.set(text, labels);
  await move(1);
}

async function classifyFile() {
  const [file] = $("records").files;
  const to = /\.(xls[xmb]?|ods)$/i.test(file.name) ? "xlsx" : "csv";
  const query = new URLSearchParams({ filename: file.name, text_column: $("records-column").value, to });
  tell(say("Classifying…", "正在分类…"));
  const done = await call("POST", `${current()}/files?${query}`, file);
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(done.file), (c) => c.charCodeAt(0))]));
  const download = `${file.name.replace(/\.[^.]*$/, "")}-classified.${to}`;
  Object.assign(element("a", ""), { href, download }).click();
  const texts = done.doubtful.filter((text) => !review.corrections.has(text));
  Object.assign(review, { texts, corpus: done.corpus, at: 0 });
  await move(0);
  tell([say(`Classified ${done.records} records.`, `已分类 ${done.records} 条记录。`), ...done.notices].join(" "));
}

async function fit(method, path, body) {
  tell(say("Fitting…", "正在拟合…"));
  const { name, classes, notices = [] } = await call(method, path, body);
  await loadClassifiers(name);
  const ready = say(`${name} is ready, with ${classes.length} classes.`, `${name} 已就绪，共 ${classes.length} 个类别。`);
  tell([ready, ...notices].join(" "));
}

async function make() {
  const [file] = $("examples").files;
  const name = $("name").value;
  const taken = [...$("classifier").options].some(({ value }) => value === name);
  if (taken && !confirm(say(`Replace ${name}?`, `替换 ${name}？`))) return;
  const options = { text_column: $("examples-column").value, label_column: $("label-column").value };
  if ($("multi-label").checked) options.multi_label = true;
  await fit("PUT", `classifiers/${name}/examples?${new URLSearchParams({ filename: file.name, ...options })}`, file);
}

const refit = () => fit("POST", `${current()}/refit`, { corpus: review.corpus });

const FORMS = {
  paste: showAnswer,
  "classify-file": classifyFile,
  other: () => choose($("other-label").value, true),
  make,
  "sign-in": async () => {
    sessionStorage.apiKey = $("key").value;
    await loadClassifiers();
    tell("");
  },
};
for (const [id, action] of Object.entries(FORMS)) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    if (!waiting) act(action);
  };
}
$("classifier").onchange = () => act(switchClassifier);
$("refit").onclick = () => waiting || act(refit);
$("save-labels").onclick = () => waiting || act(saveChosen);
$("review").onkeydown = (event) => {
  if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
  const choice = review.choices[event.key - 1];
  const action = choice ? () => choose(choice.label) : {
    ArrowRight: () => move(1),
    ArrowLeft: () => move(-1),
    "/": () => $("other-label").focus(),
    s: review.multiLabel && !$("card").hidden ? saveChosen : undefined,
    r: review.corrections.size ? refit : undefined,
  }[event.key];
  if (!action) return;
  event.preventDefault();
  if (!waiting) act(action);
};

if (chinese) {
  document.documentElement.lang = "zh";
  for (const node of document.querySelectorAll("[data-zh]")) node.textContent = node.dataset.zh;
}
act(loadClassifiers);
