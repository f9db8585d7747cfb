import {
  Combobox,
  ComboboxInput,
  ComboboxOption,
  ComboboxOptions,
  Field,
  Label,
  Listbox,
  ListboxButton,
  ListboxOption,
  ListboxOptions,
} from "@headlessui/react";
import { useState } from "react";
import { COUNTRIES } from "./support/kit.js";
import { mount, useTruth } from "./support/react.jsx";

const box = { background: "#fff", border: "1px solid #888", padding: 6 };

mount(() => {
  const [country, setCountry] = useTruth("country", "Austria");
  const [home, setHome] = useTruth("home", null);
  const [query, setQuery] = useState("");
  return (
    <>
      <Field>
        <Label>Country</Label>{" "}
        <Listbox value={country} onChange={setCountry}>
          <ListboxButton>{country}</ListboxButton>
          <ListboxOptions anchor="bottom" style={box}>
            {COUNTRIES.map((c) => (
              <ListboxOption key={c} value={c}>
                {c}
              </ListboxOption>
            ))}
          </ListboxOptions>
        </Listbox>
      </Field>
      <br />
      <Field>
        <Label>Home</Label>{" "}
        <Combobox value={home} onChange={setHome} onClose={() => setQuery("")}>
          <ComboboxInput onChange={(e) => setQuery(e.target.value)} />
          <ComboboxOptions anchor="bottom" style={box}>
            {COUNTRIES.filter((c) => c.toLowerCase().includes(query.toLowerCase())).map((c) => (
              <ComboboxOption key={c} value={c}>
                {c}
              </ComboboxOption>
            ))}
          </ComboboxOptions>
        </Combobox>
      </Field>
    </>
  );
});
