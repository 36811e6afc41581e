// What an entry returns, as its caller gets it.

/** @import { InTurn } from "./device-array.js" */
/** @import { Allocation, Machine, Plan, Stated, Value, View } from "./types" */

import { copyView, gather } from "./copies.js";
import { DeviceArray } from "./device-array.js";
import { newArray, toDevice } from "./memory.js";
import { statedData, statedShape } from "./stated.js";
import { isWhole } from "./views.js";

/** With data of its own. `taken` has the arrays whose data the caller has. @type {(machine: Machine, result: Stated, view: View, taken: Map<Allocation, Value>) => Promise<object>} */
export async function fetchResult(machine, result, view, taken) {
  const [{ array, sizes }, values] = [view, await gather(machine, view)];
  const isShared = array.isKept || taken.has(array) || !isWhole(view);
  taken.set(array, null);
  return {
    shape: statedShape(result, sizes),
    data: statedData(result, isShared ? values.slice() : values),
  };
}

/** A `DeviceArray` that was an argument is the same object. @type {(machine: Machine, inTurn: InTurn, plan: Plan, result: Stated, view: View, taken: Map<Allocation, Value>) => Promise<DeviceArray>} */
export async function keepResult(machine, inTurn, plan, result, view, taken) {
  const { array, sizes } = view;
  const [given, fresh] = [taken.get(array), newArray(plan, array.name, array.element, sizes)];
  const isSame =
    given instanceof DeviceArray && `${given.shape}` === `${statedShape(result, sizes)}`;
  if (isSame && isWhole(view)) return given;
  const isLaidOut = JSON.stringify(array.layout) === JSON.stringify(fresh.array.layout);
  if (isWhole(view) && isLaidOut && machine.temporaries.has(array)) fresh.array = array;
  else await copyView(machine, view, fresh);
  await toDevice(machine, fresh.array);
  fresh.array.dropHostCopy();
  return new DeviceArray(machine, inTurn, fresh, result);
}
