import Select from "react-select";
import AsyncSelect from "react-select/async";
import { CITIES, COUNTRIES } from "./support/kit.js";
import { mount, useTruth } from "./support/react.jsx";

const list = (names) => names.map((label) => ({ label, value: label }));
const load = (text) =>
  new Promise((done) =>
    setTimeout(done, 400, list(CITIES.filter((c) => c.includes(text)).slice(0, 20))),
  );

mount(() => {
  const [country, setCountry] = useTruth("country", null, (o) => o?.value ?? null);
  const [markets, setMarkets] = useTruth("markets", list(["Spain"]), (all) =>
    all.map((o) => o.value),
  );
  const [city, setCity] = useTruth("city", null, (o) => o?.value ?? null);
  const [size, setSize] = useTruth("size", null, (o) => o?.value ?? null);
  return (
    <div style={{ width: 360 }}>
      <label htmlFor="c">Country</label>
      <Select inputId="c" options={list(COUNTRIES)} value={country} onChange={setCountry} />
      <label htmlFor="m">Markets</label>
      <Select inputId="m" isMulti options={list(COUNTRIES)} value={markets} onChange={setMarkets} />
      <label htmlFor="t">City</label>
      <AsyncSelect inputId="t" loadOptions={load} value={city} onChange={setCity} />
      <label htmlFor="s">Size</label>
      <Select
        inputId="s"
        isSearchable={false}
        options={list(["Small", "Large"])}
        value={size}
        onChange={setSize}
      />
    </div>
  );
});
