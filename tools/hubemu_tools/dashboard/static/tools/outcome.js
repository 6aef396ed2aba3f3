// What was sent to a tool, and what came back.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { live } from "../live.js";
import { timelineLink } from "../timeline/view.js";

const TOKENS = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;
const FROZEN = "The clock is frozen, so the command travels only when you settle or move it.";
const VERDICTS = { tool_error: "Refused", no_reply: "No reply" };

export function outcomeOf({ sent, result, failure }) {
  const effects = (sent?.actions ?? [sent]).map((each) => each?.effectId).filter(Boolean);
  const follow = effects.map((id, index) => {
    const text = effects.length > 1 ? `Follow action ${index}` : "Follow in the timeline";
    return h("a.button", { href: timelineLink(id) }, text, icon("arrow"));
  });
  const verdict = failure ? (VERDICTS[failure.code] ?? "Failed") : "Answered";
  const answer = failure ? failure.details : result;
  return [
    h("header", h("h2", "Result"), h(failure ? "span.tag.bad" : "span.tag.good", verdict)),
    h(
      ".outcome-body",
      failure && h("p", failure.message),
      answer && json(answer, "Result"),
      result && follow.length > 0 && live.frozen && h("p.hint", FROZEN),
      follow.length > 0 && h(".shortcuts", follow),
      sent && [h("h3", "Arguments sent"), json(sent, "Arguments sent")],
    ),
  ];
}

function json(value, label) {
  const pieces = JSON.stringify(value, null, 2).split(TOKENS);
  const sortOf = (token) => (token.endsWith(":") ? "key" : token[0] === '"' ? "text" : "scalar");
  const parts = pieces.map((piece, index) =>
    index % 2 ? h(`span.${sortOf(piece)}`, piece) : piece,
  );
  return h("pre.json", { tabindex: 0, role: "group", "aria-label": label }, parts);
}
