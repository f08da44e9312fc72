import { find, setText } from "../dom";
import type { Connection } from "../feed";
import { type View, windowNames, withParameters } from "../view";

const stateNames = {
  connecting: "Connecting",
  live: "Live",
  reconnecting: "Reconnecting",
  locked: "Token needed",
  refused: "Refused",
};

interface Notice {
  title: string;
  text: string;
  /** Whether to list the ways to feed the cloud. */
  feeding?: boolean;
  action?: { name: string; run(): void };
}

export interface Situation {
  connection: Connection;
  view: View;
  /** Undefined until the view's first frame. */
  wordCount?: number;
  askForToken(): void;
}

/** Shows the connection's state and, in place of a cloud that has no words, the reason. */
export function showSituation(situation: Situation): void {
  const pill = find("#connection");
  const { state } = situation.connection;
  if (pill.dataset.state !== state) pill.dataset.state = state;
  setText(pill, stateNames[state]);

  const notice = noticeFor(situation);
  const section = find("#notice");
  section.hidden = !notice;
  if (!notice) return;
  setText(find("h2", section), notice.title);
  setText(find("#notice-text"), notice.text);
  find("#feeding").hidden = !notice.feeding;
  const button = find("button", section);
  button.hidden = !notice.action;
  button.onclick = notice.action?.run ?? null;
  setText(button, notice.action?.name ?? "");
}

const showAll = {
  name: "Show all words",
  run: () => location.assign(withParameters(location.href, { room: "", window: "", rank: "" })),
};

function noticeFor({ connection, view, wordCount, askForToken }: Situation): Notice | undefined {
  const narrowed = view.room !== "" || view.window !== "all";
  if (connection.state === "locked") {
    const action = { name: "Enter token", run: askForToken };
    return { title: "This cloud is private", text: "It takes an access token to see it.", action };
  }
  if (connection.state === "refused") {
    return { title: "This view cannot be shown", text: connection.reason, action: narrowed ? showAll : undefined };
  }
  if (connection.state === "reconnecting" && !wordCount) {
    return { title: "Waiting for Hubbub", text: "It does not answer just now. This page keeps trying." };
  }
  if (wordCount !== 0) return undefined;
  if (view.rank === "trending") {
    const text = `No word stands out in the ${windowNames[view.window]}.`;
    return { title: "Nothing is trending", text, action: showAll };
  }
  if (narrowed) {
    const text = view.window === "all" ? "This room has no words yet." : `No words in the ${windowNames[view.window]}.`;
    return { title: "All quiet here", text, action: showAll };
  }
  return { title: "No words yet", text: "They appear here the moment that messages arrive.", feeding: true };
}
