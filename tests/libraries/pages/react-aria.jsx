import {
  Checkbox,
  DateField,
  DateInput,
  DateSegment,
  Input,
  Label,
  NumberField,
} from "react-aria-components";
import { mount, useTruth } from "./support/react.jsx";

mount(() => {
  const [date, setDate] = useTruth("date", null, (d) => d && d.toString());
  const [price, setPrice] = useTruth("price", 5);
  const [agree, setAgree] = useTruth("agree", false);
  return (
    <>
      <DateField value={date} onChange={setDate}>
        <Label>Birth date</Label>
        <DateInput style={{ border: "1px solid #888", padding: 6, width: 160 }}>
          {(segment) => <DateSegment segment={segment} />}
        </DateInput>
      </DateField>
      <NumberField
        value={price}
        onChange={setPrice}
        formatOptions={{ style: "currency", currency: "USD" }}
      >
        <Label>Price</Label>
        <Input />
      </NumberField>
      <Checkbox isSelected={agree} onChange={setAgree}>
        <span aria-hidden>{agree ? "☑" : "☐"}</span> Agree
      </Checkbox>
    </>
  );
});
