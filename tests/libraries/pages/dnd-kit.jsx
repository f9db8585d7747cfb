import { DndContext, closestCenter } from "@dnd-kit/core";
import {
  SortableContext,
  arrayMove,
  useSortable,
  verticalListSortingStrategy,
} from "@dnd-kit/sortable";
import { CSS } from "@dnd-kit/utilities";
import { TASKS } from "./support/kit.js";
import { mount, useTruth } from "./support/react.jsx";

function Item({ id }) {
  const sortable = useSortable({ id });
  return (
    <div
      ref={sortable.setNodeRef}
      {...sortable.attributes}
      {...sortable.listeners}
      style={{
        transform: CSS.Transform.toString(sortable.transform),
        transition: sortable.transition,
        padding: 12,
        margin: 6,
        width: 260,
        background: "#eef",
      }}
    >
      {id}
    </div>
  );
}

mount(() => {
  const [order, setOrder] = useTruth("order", TASKS);
  const end = ({ active, over }) =>
    over && setOrder(arrayMove(order, order.indexOf(active.id), order.indexOf(over.id)));
  return (
    <DndContext collisionDetection={closestCenter} onDragEnd={end}>
      <SortableContext items={order} strategy={verticalListSortingStrategy}>
        {order.map((id) => (
          <Item key={id} id={id} />
        ))}
      </SortableContext>
    </DndContext>
  );
});
