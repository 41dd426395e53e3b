//! What becomes of each kind of node in the grammars of C and C++, and of each child that it can
//! have. [`super::left_over`] refuses whatever is not listed here as read or as harmless.

/// Read from their text, so their children say nothing more.
pub const READ_AS_TEXT: &str = "
    identifier field_identifier type_identifier namespace_identifier statement_identifier
    primitive_type auto this true false null number_literal char_literal character escape_sequence
    string_literal string_content concatenated_string raw_string_literal raw_string_content
    raw_string_delimiter operator_name destructor_name access_specifier virtual_specifier
    ref_qualifier lambda_default_capture default_method_clause delete_method_clause
    pure_virtual_clause variadic_parameter ms_restrict_modifier noexcept throw_specifier
    explicit_function_specifier bitfield_clause macro_type_specifier requires_clause";

/// Nothing in them runs, and they change no name's meaning.
pub const HARMLESS: &str = "
    comment static_assert_declaration concept_definition ms_call_modifier
    ms_unaligned_ptr_modifier";

/// Refused with the statement that holds them. Directives and attributes are taken out before the
/// text is parsed, so one that is still there was not understood.
pub const REFUSED: &str = "
    alignof_expression offsetof_expression generic_expression fold_expression
    parameter_pack_expansion user_defined_literal literal_suffix requires_expression
    requirement_seq simple_requirement compound_requirement type_requirement
    constraint_conjunction constraint_disjunction gnu_asm_expression gnu_asm_qualifier
    gnu_asm_clobber_list gnu_asm_goto_list gnu_asm_input_operand gnu_asm_input_operand_list
    gnu_asm_output_operand gnu_asm_output_operand_list seh_try_statement seh_except_clause
    seh_finally_clause seh_leave_statement subscript_designator subscript_range_designator
    ms_based_modifier ms_signed_ptr_modifier ms_unsigned_ptr_modifier attribute
    attribute_declaration attribute_specifier attributed_declarator attributed_statement
    alignas_qualifier ms_declspec_modifier system_lib_string preproc_arg preproc_call preproc_def
    preproc_defined preproc_directive preproc_elif preproc_elifdef preproc_else
    preproc_function_def preproc_if preproc_ifdef preproc_include preproc_params";

/// They make a coroutine, whose body does not run when it is called.
pub const REFUSED_WITH_FUNCTION: &str =
    "co_await_expression co_return_statement co_yield_statement";

/// They only separate and enclose, wherever they stand.
pub const PUNCTUATION: &str = "( ) [ ] { } , ;";

/// Shorthands for [`CHILDREN`].
pub const GROUPS: &[(&str, &str)] = &[
    (
        "EXPRESSION",
        "alignof_expression assignment_expression binary_expression call_expression
         cast_expression char_literal co_await_expression compound_literal_expression
         concatenated_string conditional_expression delete_expression extension_expression false
         field_expression fold_expression generic_expression gnu_asm_expression identifier
         lambda_expression new_expression null number_literal offsetof_expression
         parameter_pack_expansion parenthesized_expression pointer_expression qualified_identifier
         raw_string_literal requires_clause requires_expression sizeof_expression string_literal
         subscript_expression template_function this true unary_expression update_expression
         user_defined_literal",
    ),
    ("EXPRESSIONS", "EXPRESSION comma_expression"),
    ("VALUE", "EXPRESSION initializer_list"),
    (
        "STATEMENT",
        "attributed_statement break_statement case_statement co_return_statement
         co_yield_statement compound_statement continue_statement do_statement
         expression_statement for_range_loop for_statement goto_statement if_statement
         labeled_statement return_statement seh_leave_statement seh_try_statement switch_statement
         throw_statement try_statement while_statement",
    ),
    ("TYPE_NAME", "qualified_identifier template_type type_identifier"),
    (
        "TYPE",
        "TYPE_NAME class_specifier decltype dependent_type enum_specifier macro_type_specifier
         placeholder_type_specifier primitive_type sized_type_specifier struct_specifier
         union_specifier",
    ),
    (
        "DECLARATOR",
        "array_declarator function_declarator parenthesized_declarator pointer_declarator
         reference_declarator structured_binding_declarator identifier field_identifier
         type_identifier primitive_type qualified_identifier destructor_name operator_name
         template_function template_method !attributed_declarator",
    ),
    (
        "ABSTRACT",
        "abstract_array_declarator abstract_function_declarator abstract_parenthesized_declarator
         abstract_pointer_declarator abstract_reference_declarator",
    ),
    (
        "ITEM",
        "STATEMENT TYPE alias_declaration concept_definition declaration function_definition
         linkage_specification namespace_alias_definition namespace_definition
         static_assert_declaration template_declaration template_instantiation type_definition
         using_declaration DIRECTIVE",
    ),
    (
        "DIRECTIVE",
        "!preproc_call !preproc_def !preproc_function_def !preproc_if !preproc_ifdef
         !preproc_include",
    ),
    (
        "ATTRIBUTE",
        "!attribute_declaration !attribute_specifier !ms_declspec_modifier !alignas_qualifier",
    ),
    ("SPECIFIERS", "ATTRIBUTE storage_class_specifier type_qualifier virtual"),
    ("CLASS", "ATTRIBUTE base_class_clause ~virtual_specifier"),
    ("POINTER", "* type_qualifier ms_pointer_modifier !ms_based_modifier"),
    (
        "AFTER_PARAMETERS",
        "ATTRIBUTE noexcept throw_specifier ref_qualifier requires_clause trailing_return_type
         type_qualifier virtual_specifier !gnu_asm_expression",
    ),
];

/// Each kind that is taken apart, with its children and tokens. Those after `name:` are in that
/// field. A plain one is read, one with `~` is harmless, and one with `!` is refused.
pub const CHILDREN: &[(&str, &str)] = &[
    // Declarations
    ("translation_unit", "ITEM"),
    ("declaration_list", "ITEM"),
    ("linkage_specification", "extern value: string_literal body: ITEM declaration_list"),
    (
        "namespace_definition",
        "namespace inline ATTRIBUTE name: namespace_identifier nested_namespace_specifier
         body: declaration_list",
    ),
    ("nested_namespace_specifier", ":: namespace_identifier nested_namespace_specifier !inline"),
    (
        "namespace_alias_definition",
        "namespace = namespace_identifier nested_namespace_specifier name: namespace_identifier",
    ),
    ("using_declaration", "using namespace enum identifier qualified_identifier"),
    ("alias_declaration", "using = ATTRIBUTE name: type_identifier type: type_descriptor"),
    ("type_definition", "typedef type_qualifier ATTRIBUTE type: TYPE declarator: DECLARATOR"),
    (
        "declaration",
        "SPECIFIERS explicit_function_specifier = type: TYPE value: VALUE default_value: EXPRESSION
         declarator: DECLARATOR init_declarator operator_cast !ms_call_modifier !gnu_asm_expression",
    ),
    ("init_declarator", "= declarator: DECLARATOR value: VALUE argument_list"),
    (
        "function_definition",
        "SPECIFIERS explicit_function_specifier declaration field_initializer_list
         default_method_clause delete_method_clause pure_virtual_clause ~ms_call_modifier
         !try_statement type: TYPE declarator: DECLARATOR operator_cast
         body: compound_statement try_statement",
    ),
    ("operator_cast", "operator SPECIFIERS type: TYPE declarator: ABSTRACT"),
    ("field_initializer_list", ": field_initializer"),
    (
        "field_initializer",
        "field_identifier qualified_identifier template_method argument_list initializer_list !...",
    ),
    (
        "storage_class_specifier",
        "extern static inline thread_local __thread ~auto ~register ~__inline ~__inline__
         ~__forceinline",
    ),
    (
        "type_qualifier",
        "const constexpr consteval volatile _Atomic mutable restrict __restrict__ ~constinit
         ~noreturn ~_Noreturn ~_Nonnull ~__extension__ ATTRIBUTE",
    ),
    (
        "ms_pointer_modifier",
        "ms_restrict_modifier ~ms_unaligned_ptr_modifier !ms_signed_ptr_modifier
         !ms_unsigned_ptr_modifier",
    ),
    // Declarators
    ("pointer_declarator", "POINTER declarator: DECLARATOR"),
    ("pointer_type_declarator", "POINTER declarator: DECLARATOR"),
    ("abstract_pointer_declarator", "POINTER declarator: ABSTRACT"),
    ("reference_declarator", "& && DECLARATOR variadic_declarator"),
    ("abstract_reference_declarator", "& && ABSTRACT"),
    ("array_declarator", "type_qualifier ~static size: EXPRESSION * declarator: DECLARATOR"),
    ("abstract_array_declarator", "type_qualifier ~static size: EXPRESSION * declarator: ABSTRACT"),
    ("parenthesized_declarator", "DECLARATOR ~ms_call_modifier"),
    ("abstract_parenthesized_declarator", "ABSTRACT ~ms_call_modifier"),
    (
        "function_declarator",
        "AFTER_PARAMETERS !identifier !call_expression declarator: DECLARATOR
         parameters: parameter_list",
    ),
    (
        "abstract_function_declarator",
        "AFTER_PARAMETERS declarator: ABSTRACT parameters: parameter_list",
    ),
    ("structured_binding_declarator", "identifier"),
    ("variadic_declarator", "... identifier"),
    ("trailing_return_type", "-> type_descriptor"),
    (
        "parameter_list",
        "parameter_declaration optional_parameter_declaration variadic_parameter_declaration
         variadic_parameter ... identifier !compound_statement",
    ),
    ("parameter_declaration", "SPECIFIERS type: TYPE declarator: DECLARATOR ABSTRACT"),
    (
        "optional_parameter_declaration",
        "SPECIFIERS = type: TYPE declarator: DECLARATOR ABSTRACT default_value: EXPRESSION",
    ),
    (
        "variadic_parameter_declaration",
        "SPECIFIERS type: TYPE declarator: variadic_declarator reference_declarator",
    ),
    // Types
    ("type_descriptor", "type_qualifier type: TYPE declarator: ABSTRACT"),
    (
        "sized_type_specifier",
        "long short signed unsigned type_qualifier type: primitive_type type_identifier",
    ),
    ("placeholder_type_specifier", "auto decltype constraint: TYPE"),
    ("decltype", "decltype auto EXPRESSION"),
    ("dependent_type", "typename TYPE"),
    ("struct_specifier", "struct CLASS name: TYPE_NAME body: field_declaration_list"),
    ("class_specifier", "class CLASS name: TYPE_NAME body: field_declaration_list"),
    ("union_specifier", "union CLASS name: TYPE_NAME body: field_declaration_list"),
    ("base_class_clause", ": TYPE_NAME ~access_specifier ATTRIBUTE !virtual !..."),
    (
        "field_declaration_list",
        ": access_specifier alias_declaration declaration field_declaration friend_declaration
         function_definition static_assert_declaration template_declaration type_definition
         using_declaration DIRECTIVE",
    ),
    (
        "field_declaration",
        "SPECIFIERS bitfield_clause = type: TYPE declarator: DECLARATOR default_value: VALUE",
    ),
    (
        "friend_declaration",
        "friend class struct union constexpr TYPE_NAME declaration function_definition",
    ),
    (
        "enum_specifier",
        "enum class struct : ATTRIBUTE name: TYPE_NAME body: enumerator_list
         base: primitive_type sized_type_specifier qualified_identifier type_identifier
         underlying_type: primitive_type",
    ),
    ("enumerator_list", "enumerator DIRECTIVE"),
    ("enumerator", "= name: identifier value: EXPRESSION"),
    // Templates and names
    (
        "template_declaration",
        "template requires_clause TYPE alias_declaration concept_definition declaration
         friend_declaration function_definition template_declaration
         parameters: template_parameter_list",
    ),
    (
        "template_parameter_list",
        "< > parameter_declaration optional_parameter_declaration variadic_parameter_declaration
         type_parameter_declaration optional_type_parameter_declaration
         variadic_type_parameter_declaration template_template_parameter_declaration",
    ),
    ("type_parameter_declaration", "class typename type_identifier"),
    ("variadic_type_parameter_declaration", "class typename ... type_identifier"),
    (
        "optional_type_parameter_declaration",
        "class typename = name: type_identifier default_type: TYPE",
    ),
    (
        "template_template_parameter_declaration",
        "template type_parameter_declaration optional_type_parameter_declaration
         variadic_type_parameter_declaration parameters: template_parameter_list",
    ),
    ("template_instantiation", "template SPECIFIERS type: TYPE declarator: DECLARATOR"),
    ("template_argument_list", "< > EXPRESSION type_descriptor"),
    ("template_type", "name: type_identifier arguments: template_argument_list"),
    ("template_function", "name: identifier arguments: template_argument_list"),
    ("template_method", "name: field_identifier operator_name arguments: template_argument_list"),
    ("dependent_name", "template template_function template_method template_type"),
    (
        "qualified_identifier",
        ":: scope: namespace_identifier template_type dependent_name decltype
         name: template TYPE_NAME identifier field_identifier dependent_name destructor_name
         operator_cast operator_name template_function template_method !pointer_type_declarator",
    ),
    // Statements
    ("compound_statement", "ITEM"),
    ("expression_statement", "EXPRESSIONS"),
    ("labeled_statement", ": STATEMENT declaration label: statement_identifier"),
    (
        "if_statement",
        "if ~constexpr condition: condition_clause parenthesized_expression consequence: STATEMENT
         alternative: else_clause",
    ),
    ("else_clause", "else STATEMENT"),
    ("condition_clause", "initializer: init_statement value: EXPRESSIONS declaration"),
    ("init_statement", "alias_declaration declaration expression_statement type_definition"),
    (
        "switch_statement",
        "switch condition: condition_clause parenthesized_expression body: compound_statement",
    ),
    ("case_statement", "case default : STATEMENT declaration type_definition value: EXPRESSION"),
    ("while_statement", "while condition: condition_clause parenthesized_expression body: STATEMENT"),
    ("do_statement", "do while body: STATEMENT condition: parenthesized_expression"),
    (
        "for_statement",
        "for initializer: EXPRESSIONS declaration condition: EXPRESSIONS update: EXPRESSIONS
         body: STATEMENT",
    ),
    (
        "for_range_loop",
        "for : SPECIFIERS initializer: init_statement type: TYPE declarator: DECLARATOR
         right: VALUE body: STATEMENT",
    ),
    ("break_statement", "break"),
    ("continue_statement", "continue"),
    ("goto_statement", "goto label: statement_identifier"),
    ("return_statement", "return EXPRESSIONS initializer_list"),
    ("throw_statement", "throw EXPRESSION"),
    ("try_statement", "try catch_clause !field_initializer_list body: compound_statement"),
    ("catch_clause", "catch parameters: parameter_list body: compound_statement"),
    // Expressions
    ("parenthesized_expression", "EXPRESSIONS compound_statement !preproc_defined"),
    ("extension_expression", "__extension__ EXPRESSION"),
    ("comma_expression", "left: EXPRESSION right: EXPRESSIONS"),
    (
        "assignment_expression",
        "left: EXPRESSION right: VALUE
         operator: = += -= *= /= %= &= |= ^= <<= >>= !and_eq !or_eq !xor_eq",
    ),
    (
        "binary_expression",
        "left: EXPRESSION !preproc_defined right: EXPRESSION !preproc_defined
         operator: + - * / % & | ^ << >> < <= > >= == != && || !<=> !and !or !xor !bitand !bitor
         !not_eq",
    ),
    ("unary_expression", "operator: + - ! ~ !not !compl argument: EXPRESSION !preproc_defined"),
    ("pointer_expression", "operator: * & argument: EXPRESSION"),
    ("update_expression", "operator: ++ -- argument: EXPRESSION"),
    (
        "conditional_expression",
        "? : condition: EXPRESSION consequence: EXPRESSIONS alternative: EXPRESSION",
    ),
    ("cast_expression", "type: type_descriptor value: EXPRESSION"),
    ("sizeof_expression", "sizeof !... type: type_descriptor value: EXPRESSION"),
    ("subscript_expression", "argument: EXPRESSION index: EXPRESSION indices: subscript_argument_list"),
    ("subscript_argument_list", "VALUE"),
    (
        "field_expression",
        "argument: EXPRESSION operator: . -> !.*
         field: field_identifier template_method dependent_name !destructor_name
         !qualified_identifier",
    ),
    ("call_expression", "function: EXPRESSION primitive_type arguments: argument_list"),
    ("argument_list", "VALUE !compound_statement !preproc_defined"),
    (
        "compound_literal_expression",
        "type: TYPE_NAME primitive_type type_descriptor value: initializer_list",
    ),
    ("initializer_list", "VALUE initializer_pair"),
    (
        "initializer_pair",
        "= : value: VALUE
         designator: field_designator field_identifier subscript_designator
         subscript_range_designator",
    ),
    ("field_designator", ". field_identifier"),
    (
        "new_expression",
        ":: new placement: argument_list type: TYPE declarator: new_declarator
         arguments: argument_list initializer_list",
    ),
    ("new_declarator", "new_declarator length: EXPRESSION"),
    ("delete_expression", ":: delete EXPRESSION"),
    (
        "lambda_expression",
        "captures: lambda_capture_specifier template_parameters: template_parameter_list
         constraint: requires_clause declarator: abstract_function_declarator
         body: compound_statement",
    ),
    (
        "lambda_capture_specifier",
        "& * identifier this lambda_default_capture lambda_capture_initializer
         !qualified_identifier !parameter_pack_expansion",
    ),
    ("lambda_capture_initializer", "& = !... left: identifier right: EXPRESSION"),
];
