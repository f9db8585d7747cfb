import { OTPInput } from "input-otp";
import Boxes from "react-otp-input";
import { mount, useTruth } from "./support/react.jsx";

mount(() => {
  const [one, setOne] = useTruth("one", "");
  const [boxes, setBoxes] = useTruth("boxes", "");
  return (
    <>
      <OTPInput
        aria-label="Login code"
        maxLength={6}
        value={one}
        onChange={setOne}
        render={({ slots }) => (
          <div style={{ display: "flex" }}>
            {slots.map((s, i) => (
              <div key={i} style={{ width: 36, height: 36, border: "1px solid #888" }}>
                {s.char}
              </div>
            ))}
          </div>
        )}
      />
      <br />
      <Boxes
        value={boxes}
        onChange={setBoxes}
        numInputs={6}
        renderInput={(p) => <input {...p} />}
      />
    </>
  );
});
