import { useState } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { app } from "./kit.js";

const state = {};

/** State that only the library's own onChange can set. `toJson` gives its form in `truth`. */
export function useTruth(key, initial, toJson = (value) => value) {
  const [value, setValue] = useState(initial);
  state[key] = toJson(value);
  return [value, setValue];
}

export function mount(Page) {
  flushSync(() => createRoot(app).render(<Page />));
}

window.truth = () => state;
