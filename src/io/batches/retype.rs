//! Changing the plain values inside lists, structs and maps, at any depth.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, FixedSizeListArray, GenericListArray, GenericListViewArray, MapArray, OffsetSizeTrait,
    StructArray, new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef};

use crate::Result;

/// `field` with the type that `replace` gives for each of its leaves, which it sees in the order that Parquet stores them.
pub(crate) fn replace_leaves(field: &Field, replace: &mut dyn FnMut(&DataType) -> DataType) -> Field {
    let mut inner = |field: &FieldRef| Arc::new(replace_leaves(field, replace));
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(inner(item)),
        DataType::LargeList(item) => DataType::LargeList(inner(item)),
        DataType::ListView(item) => DataType::ListView(inner(item)),
        DataType::LargeListView(item) => DataType::LargeListView(inner(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(inner(item), *size),
        DataType::Map(entries, sorted) => DataType::Map(inner(entries), *sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(inner).collect()),
        leaf => replace(leaf),
    };
    field.clone().with_data_type(data_type).with_dict_is_ordered(false)
}

/// Arrow's cast, which by default would turn a value that does not fit into null.
pub(crate) fn strict_cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

pub(crate) type Conversion<'a> = &'a dyn Fn(&ArrayRef, &DataType) -> Result<ArrayRef>;

/// `array` as the type `to`. Members of structs go by name, and one that is missing is null. `convert` does the rest.
pub(crate) fn retype(array: &ArrayRef, to: &DataType, convert: Conversion) -> Result<ArrayRef> {
    fn list<O: OffsetSizeTrait>(array: &GenericListArray<O>, item: &FieldRef, convert: Conversion) -> Result<ArrayRef> {
        let items = retype(array.values(), item.data_type(), convert).map_err(|error| error.without_row())?;
        Ok(Arc::new(GenericListArray::try_new(item.clone(), array.offsets().clone(), items, array.nulls().cloned())?))
    }
    fn view<O: OffsetSizeTrait>(
        array: &GenericListViewArray<O>,
        item: &FieldRef,
        convert: Conversion,
    ) -> Result<ArrayRef> {
        let (_, offsets, sizes, items, nulls) = array.clone().into_parts();
        let items = retype(&items, item.data_type(), convert).map_err(|error| error.without_row())?;
        Ok(Arc::new(GenericListViewArray::try_new(item.clone(), offsets, sizes, items, nulls)?))
    }
    let (nulls, rows) = (array.nulls().cloned(), array.len());
    Ok(match (array.data_type(), to) {
        (from, to) if from == to => array.clone(),
        (DataType::Null, to) => new_null_array(to, rows),
        (DataType::List(_), DataType::List(item)) => list(array.as_list::<i32>(), item, convert)?,
        (DataType::LargeList(_), DataType::LargeList(item)) => list(array.as_list::<i64>(), item, convert)?,
        (DataType::List(_), DataType::LargeList(item)) => {
            strict_cast(&list(array.as_list::<i32>(), item, convert)?, to)?
        }
        (DataType::LargeList(_), DataType::List(item)) => {
            strict_cast(&list(array.as_list::<i64>(), item, convert)?, to)?
        }
        (DataType::ListView(_), DataType::ListView(item)) => view(array.as_list_view::<i32>(), item, convert)?,
        (DataType::LargeListView(_), DataType::LargeListView(item)) => {
            view(array.as_list_view::<i64>(), item, convert)?
        }
        (DataType::FixedSizeList(_, found), DataType::FixedSizeList(item, size)) if found == size => {
            let items = retype(array.as_fixed_size_list().values(), item.data_type(), convert);
            let items = items.map_err(|error| error.without_row())?;
            Arc::new(FixedSizeListArray::try_new_with_length(item.clone(), *size, items, nulls, rows)?)
        }
        (DataType::Struct(found), DataType::Struct(members)) => {
            let member = |(place, member): (usize, &FieldRef)| {
                // Names may repeat.
                let in_place = found.get(place).filter(|found| found.name() == member.name()).map(|_| place);
                match in_place.or_else(|| found.find(member.name()).map(|found| found.0)) {
                    Some(place) => retype(array.as_struct().column(place), member.data_type(), convert),
                    None => Ok(new_null_array(member.data_type(), rows)),
                }
            };
            let arrays = members.iter().enumerate().map(member).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(members.clone(), arrays, nulls, rows)?)
        }
        (DataType::Map(..), DataType::Map(entries, sorted)) if let DataType::Struct(members) = entries.data_type() => {
            let map = array.as_map();
            let halves = map.entries().columns().iter().zip(members);
            let halves =
                halves.map(|(half, member)| retype(half, member.data_type(), convert).map_err(|e| e.without_row()));
            let pairs = StructArray::try_new(members.clone(), halves.collect::<Result<_>>()?, None)?;
            Arc::new(MapArray::try_new(entries.clone(), map.offsets().clone(), pairs, nulls, *sorted)?)
        }
        _ => convert(array, to)?,
    })
}
