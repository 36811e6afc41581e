// One program with its compiler, its runs and its place on the page. Workspaces share no state, so
// a page can hold several. `mount.ts` gives one its panes.

import { Dom } from "./dom";
import { Autosave } from "./drafts/autosave";
import { Uploads } from "./drafts/uploads";
import { Notices } from "./notices";
import { Backend } from "./state/backend";
import { Compiler } from "./state/compiler";
import { Opener } from "./state/opener";
import { Pointer } from "./state/pointer";
import { Program } from "./state/program";
import { Python } from "./state/python";
import { Runner } from "./state/runner";
import { Session } from "./state/session";
import { Shaders } from "./state/shaders";
import { Threads } from "./state/threads";

export class Workspace {
  readonly backend = new Backend();
  readonly program = new Program();
  readonly uploads = new Uploads();
  readonly threads = new Threads();
  readonly pointer = new Pointer(this.program.source);
  readonly autosave = new Autosave(this.program, this.uploads);
  readonly opener = new Opener(this.program, this.autosave, this.uploads);
  readonly python = new Python(this.program, this.backend.client);
  readonly compiler = new Compiler(this.program, this.backend.client, this.uploads, this.python);
  readonly session = new Session(this.program, this.backend, this.uploads);
  readonly dom: Dom;
  readonly notices: Notices;
  readonly runner: Runner;
  readonly shaders: Shaders;

  /**
   * `frame` has the class `workspace` and holds `templates/workspace.html`. Where a page has
   * several, each lies in a shadow root, which keeps their ids apart.
   */
  constructor(frame: HTMLElement) {
    this.dom = new Dom(frame);
    this.notices = new Notices(this.dom);
    this.program.changes.subscribe(this.notices.forgetPassing);
    this.runner = new Runner(this.program, this.backend, this.compiler, this.session, this.notices);
    this.shaders = new Shaders(this.program, this.backend, this.session, this.runner);
  }
}
