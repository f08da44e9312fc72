import { api, explain, needsToken } from "../api";
import { find, setText } from "../dom";

/** Asks for an access token and trades it for a session cookie. The page keeps no copy. */
export class SignIn {
  private readonly dialog = find<HTMLDialogElement>("#sign-in");
  private readonly input = find<HTMLInputElement>("input", this.dialog);
  private readonly problem = find(".problem", this.dialog);

  constructor(onSignedIn: () => void) {
    find(".close", this.dialog).addEventListener("click", () => this.dialog.close());
    find("form", this.dialog).addEventListener("submit", async (event) => {
      event.preventDefault();
      try {
        await api.signIn(this.input.value.trim());
        this.dialog.close("accepted");
        onSignedIn();
      } catch (error) {
        setText(this.problem, needsToken(error) ? "That token was not accepted." : explain(error));
        this.input.select();
      }
    });
    this.dialog.addEventListener("close", () => {
      this.input.value = "";
      setText(this.problem, "");
    });
  }

  /** Resolves to whether a token was accepted. */
  ask(): Promise<boolean> {
    this.dialog.returnValue = "";
    if (!this.dialog.open) this.dialog.showModal();
    this.input.focus();
    return new Promise((resolve) => {
      this.dialog.addEventListener("close", () => resolve(this.dialog.returnValue === "accepted"), { once: true });
    });
  }

  /** Makes a request, and asks for a token for as long as it lacks one and the user goes along. */
  async during<T>(request: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        if (!needsToken(error) || !(await this.ask())) throw error;
      }
    }
  }
}
