// The sign-in form, which stands in for the whole page until the owner is signed in.

import { html, useEffect, useState } from "../vendor/libraries.js";
import { t } from "../i18n.js";
import { checkSession, signIn, signOut, useSession } from "../session.js";
import { Card, onSubmit } from "./basics.js";
import { LanguageChooser } from "./language.js";
import { toast } from "./toast.js";

/** @param {{ children: Children }} props */
export function SignedIn({ children }) {
  const session = useSession();
  useEffect(() => void checkSession(), []);
  if (!session) return null;
  return session.signed_in ? children : html`<${SignIn} key=${session.login} ...${session} />`;
}

/** @param {{ status?: number }} refusal @param {boolean} isCode */
function explain({ status }, isCode) {
  if (status === 401) return isCode ? t("access-wrong-code") : t("access-wrong-password");
  return status === 429 ? t("access-wait") : t("access-unreachable");
}

/** @param {{ login: string, hasEnded?: boolean }} props */
function SignIn({ login, hasEnded }) {
  const isCode = login === "code";
  const [problem, setProblem] = useState("");
  const [isBusy, setBusy] = useState(false);
  document.title = `${t("access-sign-in")} · mahas`;
  const submit = onSubmit(async ({ password, username }) => {
    setProblem("");
    setBusy(true);
    await signIn(password, username).catch((refusal) => {
      setProblem(explain(refusal, isCode));
      // The setup may have been finished elsewhere, so that a password is wanted now.
      if (isCode) checkSession();
    });
    setBusy(false);
  });
  const note = isCode ? t("access-code-help") : hasEnded && t("access-ended");

  return html`<main class="sign-in">
    <h1 class="brand"><img src="icon.svg" alt="" />mahas</h1>
    <${Card} heading=${t("access-sign-in")} note=${note}>
      <form class="fields" onSubmit=${submit}>
        ${isCode ? html`<${CodeField} />` : html`<${PasswordFields} />`}
        ${problem && html`<p class="problem" role="alert">${problem}</p>`}
        <button class="primary" disabled=${isBusy}>${t("access-sign-in")}</button>
      </form>
    <//>
    <${LanguageChooser} />
  </main>`;
}

const CodeField = () =>
  html`<label>
    ${t("access-code")}
    <input name="password" autocomplete="one-time-code" autocapitalize="characters" required autofocus />
  </label>`;

const PasswordFields = () =>
  html`<label>
      ${t("access-username")}
      <input name="username" defaultValue="owner" autocomplete="username" autocapitalize="none" required />
    </label>
    <label>
      ${t("access-password")}
      <input name="password" type="password" autocomplete="current-password" required autofocus />
    </label>`;

export function SignOut() {
  if (useSession()?.login !== "password") return null;
  const leave = () => signOut().catch(() => toast(t("access-unreachable"), true));
  return html`<p class="sign-out"><button type="button" onClick=${leave}>${t("access-sign-out")}</button></p>`;
}
