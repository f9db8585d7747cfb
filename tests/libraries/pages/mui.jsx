import {
  Autocomplete,
  FormControl,
  InputLabel,
  MenuItem,
  Select,
  Slider,
  Stack,
  Switch,
  FormControlLabel,
  TextField,
} from "@mui/material";
import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import { DatePicker } from "@mui/x-date-pickers/DatePicker";
import { LocalizationProvider } from "@mui/x-date-pickers/LocalizationProvider";
import { COUNTRIES } from "./support/kit.js";
import { mount, useTruth } from "./support/react.jsx";

mount(() => {
  const [country, setCountry] = useTruth("country", "");
  const [home, setHome] = useTruth("home", null);
  const [markets, setMarkets] = useTruth("markets", ["Spain"]);
  const [date, setDate] = useTruth("date", null, (d) => d && d.format("YYYY-MM-DD"));
  const [volume, setVolume] = useTruth("volume", 20);
  const [alerts, setAlerts] = useTruth("alerts", false);
  const items = COUNTRIES.map((c) => (
    <MenuItem key={c} value={c}>
      {c}
    </MenuItem>
  ));
  return (
    <Stack spacing={3} width={360}>
      <FormControl>
        <InputLabel id="c">Country</InputLabel>
        <Select
          labelId="c"
          label="Country"
          value={country}
          onChange={(e) => setCountry(e.target.value)}
        >
          {items}
        </Select>
      </FormControl>
      <Autocomplete
        options={COUNTRIES}
        value={home}
        onChange={(_, v) => setHome(v)}
        renderInput={(p) => <TextField {...p} label="Home" />}
      />
      <FormControl>
        <InputLabel id="m">Markets</InputLabel>
        <Select
          multiple
          labelId="m"
          label="Markets"
          value={markets}
          onChange={(e) => setMarkets(e.target.value)}
        >
          {items}
        </Select>
      </FormControl>
      <LocalizationProvider dateAdapter={AdapterDayjs}>
        <DatePicker label="Start date" value={date} onChange={setDate} />
      </LocalizationProvider>
      <Slider aria-label="Volume" value={volume} onChange={(_, v) => setVolume(v)} />
      <FormControlLabel
        label="Alerts"
        control={<Switch checked={alerts} onChange={(e) => setAlerts(e.target.checked)} />}
      />
    </Stack>
  );
});
