// Choosing a person: a name field with suggestions, and a dialog that lists enrolled people.

import { createButton, showError } from "../actions.js";
import { getJson } from "../api.js";
import { Dialog } from "../dialog.js";
import { debounce, setChildren, tags } from "../dom.js";
import { createAvatar } from "./basics.js";

const { bdi, div, input, p } = tags;
export const SEARCH_DELAY_MS = 150;
const MAX_NAME_LENGTH = 200;
const SUGGESTION_COUNT = 12;

const searchPeople = (search, limit = SUGGESTION_COUNT) =>
  getJson("people", { search, limit, details: 1 });

/** The one person whose name equals `name`, as the gallery compares names, or null. */
export const findPerson = async (name) => (await searchPeople(name, 0)).exact_match;

/** A target is the `name` to show, and the `reference` to send: a name or a uid. */
export const makeTarget = (person) => ({ name: person.name, reference: person.uid });

export function createNameInput(properties) {
  const defaults = { placeholder: "Name", "aria-label": "Name", autocomplete: "off", dir: "auto" };
  return input({
    ...defaults,
    required: true,
    maxLength: MAX_NAME_LENGTH,
    pattern: ".*\\S.*",
    ...properties,
  });
}

function createPersonButton(person, action, className) {
  return createButton([createAvatar(person), bdi(person.name)], action, { class: className });
}

/** Calls `render` with the search result for the field's text, now and after each edit. */
function searchAsTyped(field, render) {
  async function search() {
    const text = field.value;
    const result = await searchPeople(text).catch(showError);
    if (result && text === field.value) render(result);
  }
  field.addEventListener("input", debounce(search, SEARCH_DELAY_MS));
  search();
}

/** Takes a new name or an enrolled person. A suggestion fills the field, and submits nothing. */
export function createNameField(properties) {
  const field = createNameInput(properties);
  const suggestions = div({ class: "suggestions", role: "group", "aria-label": "Enrolled people" });
  let chosenPerson = null;

  function choosePerson(person) {
    chosenPerson = person;
    field.value = person.name;
    field.focus();
  }

  searchAsTyped(field, ({ people }) => {
    const buttons = people.map((person) =>
      createPersonButton(person, () => choosePerson(person), "chip"),
    );
    setChildren(
      suggestions,
      buttons.length ? buttons : field.value.trim() && p({ class: "muted" }, "A new person"),
    );
  });
  return {
    element: div({ class: "name-field" }, field, suggestions),
    reportValidity: () => field.reportValidity(),
    getTarget() {
      const name = field.value.trim();
      return chosenPerson?.name === name ? makeTarget(chosenPerson) : { name, reference: name };
    },
  };
}

/** Resolves with an enrolled person, or undefined. */
export function pickPerson(title, excludedId) {
  const dialog = new Dialog();
  const field = input({
    type: "search",
    placeholder: "Search",
    "aria-label": "Search people",
    autofocus: true,
  });
  const list = div({ class: "picker-list" });
  searchAsTyped(field, ({ people, total }) => {
    const buttons = people
      .filter((person) => person.id !== excludedId)
      .map((person) => createPersonButton(person, () => dialog.close(person), "picker-row"));
    const note =
      total > people.length ? "Search to find the others." : !buttons.length && "No match.";
    setChildren(list, buttons, note && p({ class: "muted" }, note));
  });
  return dialog.setContent(title, field, list).result;
}
