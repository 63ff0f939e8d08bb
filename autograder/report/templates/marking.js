// The marking page. It has the marks of the last run, and keeps the marker's edits in the browser
// until a run has them. A mark is { points, change, comment }, or null for none.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const students = new Map(data.students.map(([id, name, page]) => [id, { name, page }]));
const rowKey = (id, question) => JSON.stringify([id, question]);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const LETTERS = "abcdefghijklmnopqrstuvwxyz";

// Marks

const asMark = (row) => (row ? { points: row.points, change: row.change, comment: row.comment } : null);
const same = (first, second) => JSON.stringify(first) === JSON.stringify(second);
const hasNumber = (mark) => Boolean(mark) && (mark.points !== null || mark.change !== null);

const lastRun = new Map(data.marks.map((row) => [rowKey(row.id, row.question), asMark(row)]));
const itemOfRow = new Map();
for (const question of data.questions) {
  question.comments = new Map();  // only added to, so that a comment keeps its letter
  for (const item of question.items) {
    item.keys = item.ids.map((id) => rowKey(id, question.id));
    for (const key of item.keys) itemOfRow.set(key, item);
  }
}

// An edit is { mark, seen, student, version, time }. `seen` has the marks that it is meant to
// replace, and `student` and `version` say whose answer it was given to.
const edits = new Map();
const isFor = (edit, item) => Boolean(item?.members.includes(edit.student)) && item.version === edit.version;

function markOfRow(key) {
  return edits.has(key) ? edits.get(key).mark : lastRun.get(key) ?? null;
}

// Returns the mark in force for each of an item's rows. A row with only a comment gets the number
// of the row that it inherits from.
function marksOf(item) {
  return item.keys.map((key) => {
    const own = markOfRow(key);
    if (hasNumber(own) || !item.inherited) return own;
    return { ...asMark(item.inherited), comment: own?.comment ?? item.inherited.comment };
  });
}

const isMarked = (item) => marksOf(item).every(hasNumber);

function setMark(question, item, mark) {
  if (marksOf(item).every((old) => same(old, mark))) return;
  for (const key of item.keys) {
    const seen = [...(edits.get(key)?.seen ?? []), markOfRow(key)];
    const edit = { mark, seen, student: item.members[0], version: item.version, time: Date.now() };
    edits.set(key, edit);
    store(key, edit);
  }
  rememberComment(question, mark);
}

function rememberComment(question, mark) {
  if (mark?.comment) question.comments.set(JSON.stringify(mark), mark);
}

function markText(mark) {
  if (!hasNumber(mark)) return "";
  return mark.change === null ? String(mark.points) : `${mark.change < 0 ? "" : "+"}${mark.change}`;
}

// Returns the mark that the boxes hold, or throws what is wrong with it.
function typedMark(question) {
  const text = $("mark").value.trim().replace(",", "."), comment = $("comment").value.trim();
  if (!text) return comment ? { points: null, change: null, comment } : null;
  const number = Number(text), isChange = /^[+-]/.test(text);
  const isNumber = /^[+-]?(\d+\.?\d*|\.\d+)$/.test(text);
  if (!isNumber || Math.abs(number) > question.max_score || (isChange && question.is_written)) {
    throw new RangeError(`“${text}” is not a mark from 0 to ${question.max_score}.`);
  }
  return { points: isChange ? null : number, change: isChange ? number : null, comment };
}

// The browser's storage. Each row has an entry of its own, so two tabs never undo each other.

const PREFIX = `marks-${data.storage}:`;
let storageWorks = true;

function store(name, value) {
  try {
    if (value === undefined) localStorage.removeItem(PREFIX + name);
    else localStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    storageWorks = false;
    notify("This browser cannot keep your marks. Save the marks file before you close the page.");
  }
}

function stored() {
  try {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
    return new Map(names.map((name) => [name.slice(PREFIX.length), JSON.parse(localStorage[name])]));
  } catch {
    return new Map();  // `store` tells the marker
  }
}

let savedAt = 0;  // when the marks file was last saved

// Takes up the stored edits that still apply, and tells the marker of any that no longer do.
function loadEdits() {
  const entries = stored(), setAside = new Map();
  savedAt = entries.get("saved") ?? 0;
  for (const [key, edit] of entries) {
    if (!key.startsWith("[") || !students.has(edit.student)) continue;
    const item = itemOfRow.get(key), now = lastRun.get(key) ?? null;
    if (same(now, edit.mark)) {
      store(key, undefined);  // the results have it now
    } else if (!isFor(edit, item)) {
      setAside.set(key, `${markText(edit.mark) || "your edit"} was for an answer that has changed`);
    } else if (!edit.seen.some((mark) => same(mark, now))) {
      setAside.set(key, `you gave ${markText(edit.mark) || "none"}, and the last run has ${markText(now) || "none"}`);
    } else {
      edits.set(key, edit);
    }
  }
  const byTime = [...edits].sort(([, first], [, second]) => first.time - second.time);
  const questions = new Map(data.questions.map((question) => [question.id, question]));
  for (const key of [...lastRun.keys(), ...byTime.map(([key]) => key)]) {
    const question = questions.get(JSON.parse(key)[1]);
    if (question) rememberComment(question, markOfRow(key));
  }
  if (setAside.size) {
    const lines = [...setAside].map(([key, why]) => `${JSON.parse(key).join(" on ")}: ${why}.`);
    const dismiss = () => setAside.forEach((_, key) => edits.has(key) || store(key, undefined));
    notify(["These marks from this browser are set aside:", ...lines].join("\n"), dismiss);
  }
}

function notify(text, onDismiss) {
  $("notice").hidden = false;
  $("notice").firstChild.textContent = text;
  $("notice").lastChild.onclick = () => {
    $("notice").hidden = true;
    onDismiss?.();
  };
}

// The marks file

const FORMULA = new RegExp(data.guards.formula, "g"), VALUE = new RegExp(data.guards.value);

// Quotes text, and guards it from a spreadsheet as formats/spreadsheet.py does.
function textCell(text) {
  return `"${text.replace(VALUE, "'").replace(FORMULA, "$1'").replaceAll('"', '""')}"`;
}

function marksFile() {
  const lines = ["id,question,points,change,comment"];
  for (const key of [...new Set([...lastRun.keys(), ...edits.keys()])].sort()) {
    const mark = markOfRow(key), names = JSON.parse(key).map(textCell);
    if (mark) lines.push([...names, mark.points, mark.change, textCell(mark.comment)].join(","));
  }
  return `\ufeff${lines.join("\r\n")}\r\n`;
}

function save() {
  if (!commit()) return;
  const link = element("a", { download: data.fileName });
  link.href = URL.createObjectURL(new Blob([marksFile()], { type: "text/csv" }));
  link.click();
  savedAt = Date.now();
  store("saved", savedAt);
  $("saved").textContent = `The file has every mark so far. Grade again with --marks ${data.fileName}`
    + ", or with the name that your browser gave it.";
  show();
  $("saved").hidden = false;
}

const unsavedItems = () => new Set(
  [...edits].filter(([, edit]) => edit.time > savedAt).map(([key]) => itemOfRow.get(key)),
).size;

// Showing an answer

let question, index;  // past the last item, the page shows the end of the question

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function showProgress() {
  for (const [number, listed] of data.questions.entries()) {
    const done = listed.items.filter(isMarked).length, total = listed.items.length;
    const near = listed.items.filter((item) => item.near_miss && !isMarked(item)).length;
    const toSee = near ? `, ${near} near ${near === 1 ? "miss" : "misses"}` : "";
    $("question").options[number].text = `${listed.id} (${done} of ${total}${toSee})`;
    if (listed === question) {
      $("question").selectedIndex = number;
      Object.assign($("progress"), { max: total, value: done });
      $("done").textContent = `${done} of ${total} marked`;
    }
  }
  const unsaved = unsavedItems();
  $("unsaved").textContent = unsaved ? `${plural(unsaved, "mark")} not yet in a file` : "";
}

function showItem(item) {
  const noun = question.is_written ? "Answer" : "Group";
  $("position").textContent = `${noun} ${index + 1} of ${question.items.length}`;
  $("near-miss").hidden = !item.near_miss;
  $("checks").textContent = question.is_written ? "" : `${item.ids[0]}: the checks gave ${item.graders_mark}`;
  const links = item.members.flatMap((id) => {
    const { name, page } = students.get(id);
    return [", ", element("a", { href: `${page}#files`, target: "_blank", title: name }, id)];
  });
  const count = item.members.length > 1 ? `One mark for ${item.members.length} students. ` : "";
  $("members").replaceChildren(count, "All the files of ", ...links.slice(1));
  // The grader made this HTML, with everything that a student wrote escaped.
  $("answer").innerHTML = item.blocks.map((block) => data.blocks[block]).join("");
  $("item-note").textContent = item.note ?? "";
  const mark = marksOf(item).find(Boolean);
  $("mark").value = markText(mark);
  $("comment").value = mark?.comment ?? "";
  $("out-of").textContent = `/ ${question.max_score}`;
}

function showEnd() {
  const left = question.items.filter((item) => !isMarked(item)).length;
  const next = data.questions[data.questions.indexOf(question) + 1];
  $("end-title").textContent = `That is the end of ${question.id}, with ${left || "none"} unmarked.`;
  $("go-on").textContent = next ? `Go on to ${next.id}` : "Save the marks file";
  $("go-on").onclick = next ? () => go(next, firstUnmarked(next)) : save;
}

function showReference(item) {
  const model = question.is_written ? question.model_answer : data.blocks[item?.closest];
  $("prompt").innerHTML = question.prompt;
  $("model").hidden = !model;
  $("model").firstChild.textContent = question.is_written ? "Model answer" : "The closest full-mark answer in the class";
  $("model").lastChild.innerHTML = model ?? "";
  const comments = [...question.comments.values()].map((mark, number) => element("li", {}, element(
    "button",
    { type: "button", title: mark.comment, onclick: () => reuse(mark) },
    element("kbd", { hidden: !LETTERS[number] }, LETTERS[number] ?? ""),
    element("b", {}, markText(mark)),
    element("bdi", {}, mark.comment),
  )));
  $("comments").hidden = !comments.length;
  $("comments").replaceChildren(...comments);
}

function show() {
  const item = question.items[index];
  $("item").hidden = $("form").hidden = !item;
  $("end").hidden = Boolean(item);
  $("code-keys").hidden = question.is_written;
  $("saved").hidden = true;
  $("error").textContent = "";
  if (item) showItem(item);
  else showEnd();
  showReference(item);
  showProgress();
  storePlace();
  $(item ? "mark" : "go-on").focus({ preventScroll: true });
  $("mark").setSelectionRange(0, $("mark").value.length);
}

// Keeps the place and any half-typed mark, for a reload or a closed tab.
function storePlace(draft) {
  const item = question.items[index];
  store("place", { question: question.id, key: item?.keys[0], version: item?.version, draft });
}

const storeDraft = () => storePlace({ mark: $("mark").value, comment: $("comment").value });

// Moving and marking

// Takes what the boxes hold as the item's mark. Returns false if it is no mark.
function commit() {
  const item = question?.items[index];
  try {
    if (item) setMark(question, item, typedMark(question));
    return true;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    $("error").textContent = error.message;
    $("mark").select();
    showProgress();
    return false;
  }
}

function go(nextQuestion, nextIndex) {
  if (!commit()) return;
  question = nextQuestion;
  index = Math.max(0, Math.min(nextIndex, question.items.length));
  show();
  scrollTo(0, Math.min(scrollY, document.querySelector("main").offsetTop));
}

function firstUnmarked(within, start = 0) {
  const found = within.items.findIndex((item, number) => number >= start && !isMarked(item));
  if (found >= 0) return found;
  return start ? within.items.length : 0;
}

// Fills in an earlier comment, with its mark unless one has just been typed.
function reuse(mark) {
  const box = $("mark"), isTyped = box.value && box.selectionStart === box.selectionEnd;
  $("comment").value = mark.comment;
  if (!isTyped) box.value = markText(mark);
  box.focus({ preventScroll: true });
  if (!isTyped) box.select();
  storeDraft();
}

function find(text) {
  const wanted = text.trim().toLowerCase();
  const isId = (item) => [...item.ids, ...item.members].some((id) => id.toLowerCase() === wanted);
  const isName = (item) => item.members.some((id) => `${id} ${students.get(id).name}`.toLowerCase().includes(wanted));
  const isNumber = (_, number) => wanted === String(number + 1);
  for (const test of [isId, isNumber, isName]) {
    const found = question.items.findIndex(test);
    if (found >= 0) {
      $("find").value = "";
      return go(question, found);
    }
  }
  $("error").textContent = `No answer to ${question.id} matches “${text}”.`;
}

function onKey(event) {
  const inMark = event.target === $("mark"), withCommand = event.ctrlKey || event.metaKey;
  const canStep = inMark || event.target.matches("body, button");
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.isComposing || event.altKey) return;
  if (withCommand) {
    if (event.key !== "s") return;
    save();
  } else if (event.key === "Enter" && event.target === $("comment") && !event.shiftKey) {
    $("form").requestSubmit();
  } else if (event.key === "Enter" && event.target === $("find")) {
    find($("find").value);
  } else if (step && canStep && !event.shiftKey) {
    go(question, index + step);
  } else if (inMark && event.key === "=" && !question.is_written) {
    $("mark").value = "+0";
    storeDraft();
  } else if (inMark && /^[a-z]$/.test(event.key)) {
    const mark = [...question.comments.values()][LETTERS.indexOf(event.key)];
    if (mark) reuse(mark);
  } else {
    return;
  }
  event.preventDefault();
}

// A removed entry is ignored: a tab with newer results removed it, and this one still needs it.
function takeOtherTabsEdit(event) {
  const key = event.key?.startsWith(PREFIX) && event.key.slice(PREFIX.length);
  const item = itemOfRow.get(key), edit = JSON.parse(item ? event.newValue : null);
  if (!edit || !isFor(edit, item)) return;
  edits.set(key, edit);
  if (item === question.items[index]) showItem(item);
  showProgress();
}

function forget() {
  if (!confirm("Forget the marks that were given in this browser, and are not in the results?")) return;
  for (const name of stored().keys()) store(name, undefined);
  location.reload();
}

// Opens the question that a link names, or else the place where the marker stopped.
function openAtStart() {
  const place = stored().get("place"), linked = new URLSearchParams(location.hash.slice(1)).get("question");
  history.replaceState(null, "", location.pathname);  // so that a reload keeps the place
  question = data.questions.find(({ id }) => id === (linked ?? place?.question)) ?? data.questions[0];
  const item = question.id === place?.question ? itemOfRow.get(place.key) : undefined;
  index = item ? question.items.indexOf(item) : firstUnmarked(question);
  show();
  if (item && place.draft && place.version === item.version) {
    $("mark").value = place.draft.mark;
    $("comment").value = place.draft.comment;
    storeDraft();
  }
}

function start() {
  const kinds = [["Written answers", true], ["Wrong code, in groups", false]];
  for (const [label, isWritten] of kinds) {
    const options = data.questions.filter((listed) => listed.is_written === isWritten).map(() => new Option());
    if (options.length) $("question").append(element("optgroup", { label }, ...options));
  }
  $("question").onchange = () => {
    const chosen = data.questions[$("question").selectedIndex];
    go(chosen, firstUnmarked(chosen));
  };
  $("form").onsubmit = (event) => {
    event.preventDefault();
    go(question, firstUnmarked(question, index + 1));
  };
  $("form").oninput = storeDraft;
  $("back").onclick = () => go(question, index - 1);
  $("forward").onclick = () => go(question, index + 1);
  $("save").onclick = save;
  $("forget").onclick = forget;
  addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => !storageWorks && unsavedItems() && event.preventDefault());
  addEventListener("storage", takeOtherTabsEdit);
  $("desk").hidden = false;
  loadEdits();
  openAtStart();
}

$("nothing").hidden = data.questions.length > 0;
$("save").hidden = data.questions.length === 0;
if (data.questions.length) start();
