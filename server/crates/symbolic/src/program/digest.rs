//! Writes IR as bytes that do not depend on where it stands, or on how its unit numbers things.

use looplens_ir::{FunctionId, VariableId};
use rustc_hash::FxHashMap;
use serde::ser::{self, Serialize};

/// Each variable and label is written as the rank of its first appearance.
#[derive(Default)]
pub(super) struct Digest {
    pub bytes: Vec<u8>,
    /// In the order of their first appearance.
    pub variables: Vec<VariableId>,
    /// One for each call.
    pub callees: Vec<FunctionId>,
    ranks: FxHashMap<(Numbered, u32), u32>,
    /// What the next number stands for.
    next: Option<Numbered>,
    /// So many of the next numbers are offsets into the text, and are left out.
    offsets: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Numbered {
    Variable,
    Function,
    Label,
}

/// Writing never fails, but the trait wants a type for it.
type Never = std::fmt::Error;
type Written = Result<(), Never>;

impl Digest {
    pub fn add(&mut self, value: &impl Serialize) {
        value.serialize(self).expect("no IR refuses to be written");
    }

    fn put(&mut self, bytes: &[u8]) -> Written {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn open(&mut self, count: usize) -> Result<&mut Self, Never> {
        self.put(&(count as u32).to_le_bytes())?;
        Ok(self)
    }
}

macro_rules! numbers {
    ($($method:ident $type:ty),*) => {$(
        fn $method(self, value: $type) -> Written {
            self.put(&value.to_le_bytes())
        }
    )*};
}

impl ser::Serializer for &mut Digest {
    type Ok = ();
    type Error = Never;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = ser::Impossible<(), Never>;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    numbers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    numbers!(serialize_i128 i128, serialize_u8 u8, serialize_u16 u16);
    numbers!(serialize_f32 f32, serialize_f64 f64);

    fn serialize_u64(self, number: u64) -> Written {
        if self.offsets == 0 {
            return self.put(&number.to_le_bytes());
        }
        self.offsets -= 1;
        Ok(())
    }

    fn serialize_u32(self, number: u32) -> Written {
        let written = match self.next.take() {
            None => number,
            Some(Numbered::Function) => {
                self.callees.push(FunctionId(number));
                0
            }
            Some(kind) => {
                let unused = self.ranks.len() as u32;
                let rank = *self.ranks.entry((kind, number)).or_insert(unused);
                let is_new_variable = rank == unused && kind == Numbered::Variable;
                self.variables.extend(is_new_variable.then_some(VariableId(number)));
                rank
            }
        };
        self.put(&written.to_le_bytes())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Written {
        self.next = match name {
            "VariableId" => Some(Numbered::Variable),
            "FunctionId" => Some(Numbered::Function),
            "Label" => Some(Numbered::Label),
            _ => None,
        };
        value.serialize(self)
    }

    fn serialize_bool(self, value: bool) -> Written {
        self.put(&[value.into()])
    }

    fn serialize_char(self, value: char) -> Written {
        self.serialize_u64(value.into())
    }

    fn serialize_str(self, text: &str) -> Written {
        self.serialize_bytes(text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Written {
        self.open(bytes.len())?.put(bytes)
    }

    fn serialize_none(self) -> Written {
        self.open(0).map(drop)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self.open(1)?)
    }

    fn serialize_unit(self) -> Written {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Written {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &str, index: u32, _: &str) -> Written {
        self.open(index as usize).map(drop)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        index: u32,
        _: &str,
        value: &T,
    ) -> Written {
        value.serialize(self.open(index as usize)?)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Self, Never> {
        self.open(length.unwrap_or_default())
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Never> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Never> {
        Ok(self)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        index: u32,
        _: &str,
        _: usize,
    ) -> Result<Self, Never> {
        self.open(index as usize)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self::SerializeMap, Never> {
        Err(std::fmt::Error)
    }

    fn serialize_struct(self, name: &str, fields: usize) -> Result<Self, Never> {
        self.offsets = if name == "Span" { fields } else { 0 };
        Ok(self)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        index: u32,
        _: &str,
        _: usize,
    ) -> Result<Self, Never> {
        self.open(index as usize)
    }
}

macro_rules! compounds {
    ($($trait:ident $method:ident $($key:ident)?),*) => {$(
        impl ser::$trait for &mut Digest {
            type Ok = ();
            type Error = Never;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Written {
                value.serialize(&mut **self)
            }

            fn end(self) -> Written {
                Ok(())
            }
        }
    )*};
}

compounds!(SerializeSeq serialize_element, SerializeTuple serialize_element);
compounds!(SerializeTupleStruct serialize_field, SerializeTupleVariant serialize_field);
compounds!(SerializeStruct serialize_field _key, SerializeStructVariant serialize_field _key);
